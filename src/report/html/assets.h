/* The page's own files, which tools/embed.cmake compiles in. */
#pragma once

extern const char html_template[], html_style[], html_script[];
