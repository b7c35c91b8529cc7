/* The page's own files, which cmake/embed_files.cmake compiles in. */
#pragma once

extern const char html_template[], html_style[], html_script[];
