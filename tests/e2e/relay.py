"""A TCP relay on loopback, which loses or delays what passes through it."""

import contextlib
import socket
import threading


class Relay:
    def __init__(self, port):
        self.port, self.listener = port, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.sockets = []
        self.is_silent = False  # Nothing passes, and nothing is refused.
        self.trap = None
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        for each in [self.listener, *self.sockets]:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def catch(self, word, *, delays=False, silences=False):
        """From the next request with word in it, its connection carries no answer. With delays, that is held."""
        self.trap = trap = Trap(word.encode(), delays, silences)
        return trap

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                server = socket.create_connection(("127.0.0.1", self.port))
                self.sockets += [client, server]
                is_deaf = threading.Event()
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.pass_requests, args=(client, server, is_deaf), daemon=True).start()
                threading.Thread(target=self.pass_answers, args=(server, client, is_deaf), daemon=True).start()

    def pass_requests(self, client, server, is_deaf):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                if self.trap and self.trap.word in data:
                    trap, self.trap = self.trap, None
                    is_deaf.set()
                    self.is_silent |= trap.silences
                    trap.spring(server, data)
                    return
                if self.is_silent:
                    is_deaf.set()
                if not is_deaf.is_set():
                    server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def pass_answers(self, server, client, is_deaf):
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                if self.is_silent:
                    is_deaf.set()
                if not is_deaf.is_set():
                    client.sendall(data)
            if not is_deaf.is_set():
                client.shutdown(socket.SHUT_RDWR)


class Trap:
    def __init__(self, word, delays, silences):
        self.word, self.delays, self.silences = word, delays, silences

    def spring(self, server, data):
        self.server, self.data = server, data
        if not self.delays:
            self.release()

    def release(self):
        self.server.sendall(self.data)
