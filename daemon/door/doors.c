#include "daemon/door/doors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/door/listener.h"

enum {
    MOST_DOORS = 16
};

static struct door {
    gbd_endpoint endpoint;
    int lock;
    gbd_front_door front;
    gbd_socket_door socket;
} doors[MOST_DOORS];

static size_t door_count;

gb_status gbd_doors_check(const gbd_config *config, gb_error *err)
{
    const gb_names *urls = &config->listen;
    if (urls->count > MOST_DOORS)
        return gb_fail(err, GB_INVALID_ARGUMENT, "the daemon listens on at most %d URLs",
                       MOST_DOORS);
    for (size_t i = 0; i < urls->count; i++)
        GB_TRY(gbd_endpoint_parse(urls->items[i], config, &(gbd_endpoint){0}, err));
    return GB_OK;
}

static gb_status make_folder_for(const char *path, gb_error *err)
{
    char folder[GB_URL_SIZE];
    char own[GB_URL_SIZE];
    snprintf(folder, sizeof folder, "%.*s", (int)GB_MAX(gb_path_name(path) - path - 1, 0), path);
    GB_TRY(gb_folder_make(folder, 0755, err));
    /* The default may be under /tmp, where anybody could have made it first. */
    if (gb_user_socket_folder(own) && strcmp(own, folder) == 0 && !gb_folder_is_mine(folder))
        return gb_fail(err, GB_PERMISSION_DENIED, "%s is not this user's own folder", folder);
    return GB_OK;
}

/* Listening unlinks whatever is at the path. */
static gb_status check_replaceable(const gb_address *address, const char *suffix, gb_error *err)
{
    struct sockaddr_un name = gb_address_socket(address, suffix);
    struct stat info;
    if (lstat(name.sun_path, &info) == 0 && !S_ISSOCK(info.st_mode))
        return gb_fail(err, GB_ALREADY_EXISTS, "%s exists and is not a socket", name.sun_path);
    return GB_OK;
}

static gb_status claim(struct door *door, gb_error *err)
{
    const gb_address *address = &door->endpoint.address;
    GB_TRY(make_folder_for(address->location, err));
    GB_TRY(check_replaceable(address, "", err));
    GB_TRY(check_replaceable(address, GB_LANE_SUFFIX, err));
    char path[GB_URL_SIZE + 8];
    snprintf(path, sizeof path, "%s.lock", address->location);
    door->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (door->lock >= 0 && flock(door->lock, LOCK_EX | LOCK_NB) == 0)
        return GB_OK;
    if (errno == EWOULDBLOCK)
        return gb_fail(err, GB_ALREADY_EXISTS, "another gpubridged is listening on %s",
                       address->url);
    return gb_file_fail(err, "lock", path);
}

gb_status gbd_doors_claim(const gbd_config *config, gb_error *err)
{
    const gb_names *urls = &config->listen;
    GB_TRY(gbd_doors_check(config, err));
    while (door_count < urls->count) {
        struct door *door = &doors[door_count];
        door->lock = -1;
        GB_TRY(gbd_endpoint_parse(urls->items[door_count++], config, &door->endpoint, err));
        if (door->endpoint.address.local)
            GB_TRY(claim(door, err));
    }
    return GB_OK;
}

gb_status gbd_doors_open(gb_error *err)
{
    /* Scripts wait for the ipc:// socket to appear, so that comes last. */
    for (struct door *door = doors; door < doors + door_count; door++)
        GB_TRY(!gb_text_after(door->endpoint.address.url, "tcp://")
                   ? gbd_socket_door_open(&door->socket, &door->endpoint, err)
                   : gbd_front_door_open(&door->front, &door->endpoint, err));
    for (struct door *door = doors; door < doors + door_count; door++)
        if (door->endpoint.address.local)
            GB_TRY(gbd_front_door_open(&door->front, &door->endpoint, err));
    return GB_OK;
}

void gbd_doors_close(void)
{
    for (; door_count; door_count--) {
        struct door *door = &doors[door_count - 1];
        gbd_front_door_close(&door->front);
        gbd_socket_door_close(&door->socket);
        if (door->lock >= 0)
            close(door->lock);
    }
}
