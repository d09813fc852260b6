#include "client/gbctl/screen.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define HOME "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"

static struct termios original;
static volatile sig_atomic_t takes_keys;

void gbc_screen_close(void)
{
    if (takes_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
    takes_keys = false;
}

static void restore_and_end(int number)
{
    gbc_screen_close();
    raise(number);
}

void gbc_screen_open(void)
{
    static const int ENDINGS[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
    if (tcgetattr(STDIN_FILENO, &original) != 0)
        return;
    struct sigaction action = {.sa_handler = restore_and_end, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < GB_COUNT(ENDINGS); i++)
        sigaction(ENDINGS[i], &action, NULL);
    struct termios keys = original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    takes_keys = true;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
}

void gbc_screen_draw(const char *text)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    fputs(HOME, stdout);
    for (unsigned row = 1; *text && row < size.ws_row; row++) {
        size_t length = strcspn(text, "\n");
        printf(ERASE_LINE "%.*s\n", (int)GB_MIN(length, size.ws_col), text);
        text += length + (text[length] != '\0');
    }
    fputs(ERASE_BELOW, stdout);
}

bool gbc_screen_wait(uint64_t duration)
{
    uint64_t end = gb_add_saturating(gb_now(), duration);
    for (uint64_t now; (now = gb_now()) < end;) {
        struct pollfd keyboard = {takes_keys ? STDIN_FILENO : -1, POLLIN};
        int ms = (int)gb_divide_up(GB_MIN(end - now, 60 * GB_SECOND), GB_MS);
        char key;
        if (poll(&keyboard, 1, ms) > 0 && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q'))
            return false;
    }
    return true;
}
