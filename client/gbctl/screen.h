/* The terminal as a page that is drawn again and again. The last one stays when it closes. */
#pragma once

#include "base/base.h"

/* Takes keys as they are typed, until it is closed or a signal ends the program. */
void gbc_screen_open(void);
void gbc_screen_close(void);

/* Replaces the page with as much of the text as fits. */
void gbc_screen_draw(const char *text);

/* Lets the time pass, whether open or not. False as soon as the user types q. */
bool gbc_screen_wait(uint64_t duration);
