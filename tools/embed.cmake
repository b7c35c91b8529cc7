# Compiles the files of the HTML report into C strings: cmake -DFOLDER=src/report/html -DOUTPUT=FILE.c -P embed.cmake

# Appends a string that holds the given files, one after another.
function(embed name)
    set(bytes "")
    foreach(file IN LISTS ARGN)
        file(READ ${FOLDER}/${file} hex HEX)
        string(APPEND bytes ${hex})
    endforeach()
    # A browser drops carriage returns, and would then find another hash than the one that the page allows.
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
    string(REPLACE "\\x0d" "" bytes ${bytes})
    file(APPEND ${OUTPUT} "const char ${name}[] = \"${bytes}\";\n")
endfunction()

file(WRITE ${OUTPUT} "#include \"report/html/assets.h\"\n")
embed(html_template page.html)
embed(html_style page.css)
embed(html_script elements.js cluster.js drawer.js map.js plan.js audit.js main.js)
