#include "daemon/door/access.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

enum {
    SHORTEST_TOKEN = 16,
    LONGEST_NAME = 48,
};

typedef struct token {
    gbd_identity identity;
    char secret[GBD_LONGEST_TOKEN]; /* padded with zeros */
} token;

static gbd_access_rules in_force;

/* Its time depends on neither. */
static bool same_secret(const char *a, const char *b)
{
    volatile uint64_t differences = 0;
    for (size_t at = 0; at < GBD_LONGEST_TOKEN; at += sizeof(uint64_t)) {
        uint64_t words[2];
        memcpy(&words[0], a + at, sizeof(uint64_t));
        memcpy(&words[1], b + at, sizeof(uint64_t));
        differences |= words[0] ^ words[1];
    }
    return !differences;
}

static gb_status read_token(char *line, gb_vec *tokens, gb_error *err)
{
    char *rest;
    const char *name = strtok_r(line, " \t\r", &rest);
    if (!name || *name == '#' || *name == ';')
        return GB_OK;
    const char *role = strtok_r(NULL, " \t\r", &rest);
    const char *secret = strtok_r(NULL, " \t\r", &rest);
    const char *more = strtok_r(NULL, " \t\r", &rest);
    if (!secret || (more && *more != '#' && *more != ';') || !gb_text_has_word("run admin", role) ||
        strlen(name) > LONGEST_NAME || gb_check_id("", name, NULL) != GB_OK)
        return gb_fail(err, GB_INVALID_ARGUMENT, "expected a name, 'run' or 'admin', and a secret");
    if (strlen(secret) < SHORTEST_TOKEN || strlen(secret) > GBD_LONGEST_TOKEN)
        return gb_fail(err, GB_INVALID_ARGUMENT, "a secret has %d to %d characters", SHORTEST_TOKEN,
                       GBD_LONGEST_TOKEN);
    token *added = gb_vec_extend(tokens, sizeof *added);
    if (!added)
        return gb_out_of_memory(err);
    *added = (token){.identity.role = *role == 'a' ? GBD_ROLE_ADMIN : GBD_ROLE_RUN};
    snprintf(added->identity.principal, sizeof added->identity.principal, "token:%.48s", name);
    memcpy(added->secret, secret, strlen(secret));
    for (const token *other = tokens->data; other < added; other++)
        if (same_secret(other->secret, added->secret))
            return gb_fail(err, GB_INVALID_ARGUMENT, "an earlier line has the same secret");
    return GB_OK;
}

static gb_status check_private(const char *path, gb_error *err)
{
    struct stat info;
    if (stat(path, &info) == 0 && (info.st_mode & (S_IROTH | S_IWOTH)))
        return gb_fail(err, GB_PERMISSION_DENIED,
                       "%s is open to every user; run 'chmod o-rw' on it", path);
    return GB_OK;
}

static gb_status read_tokens(const char *path, gb_vec *tokens, gb_error *err)
{
    GB_TRY(check_private(path, err));
    gb_vec text = {0};
    gb_status status = gb_file_read(path, GB_MIB, &text, err);
    char *rest =
        gb_unconst(gb_bytes_without_byte_order_mark((gb_bytes){text.data, text.size}).data);
    for (unsigned line = 1; status == GB_OK && rest; line++)
        if ((status = read_token(strsep(&rest, "\n"), tokens, err)) != GB_OK)
            gb_error_prefix(err, "%s:%u", path, line);
    if (text.data)
        explicit_bzero(text.data, text.size);
    gb_vec_free(&text);
    return status;
}

gb_status gbd_access_load(const gbd_config *config, gbd_access_rules *rules, gb_error *err)
{
    gbd_tls_files files = {config->tls.certificate, config->tls.key, config->tls.client_ca};
    *rules = (gbd_access_rules){.has_tokens = config->tokens};
    if (config->tokens)
        GB_TRY(read_tokens(config->tokens, &rules->tokens, err));
    if (!files.certificate && !files.key && !files.client_ca)
        return GB_OK;
    if (!files.certificate || !files.key)
        return gb_fail(err, GB_INVALID_ARGUMENT, "[tls] needs both 'certificate' and 'key'");
    GB_TRY(check_private(files.key, err));
    return gbd_tls_load(&files, &rules->tls, err);
}

void gbd_access_free(gbd_access_rules *rules)
{
    gb_vec_free(&rules->tokens);
    gbd_tls_release(rules->tls);
    *rules = (gbd_access_rules){0};
}

void gbd_access_adopt(gbd_access_rules *rules)
{
    gbd_access_free(&in_force);
    in_force = *rules;
    *rules = (gbd_access_rules){0};
    /* Workers run as the same user, who could otherwise read this process's memory. */
    if (in_force.has_tokens || in_force.tls)
        prctl(PR_SET_DUMPABLE, 0);
}

gbd_tls *gbd_access_tls(void)
{
    return in_force.tls;
}

static gb_status refuse(const char *reason, bool is_notable, gb_error *err)
{
    static uint64_t next_complaint;
    if (is_notable && gb_now() >= next_complaint) {
        gbd_log(GBD_WARNING, "refusing a client: %s", reason);
        next_complaint = gb_now() + GB_SECOND;
    }
    return gb_fail(err, GB_UNAUTHENTICATED, "%s", reason);
}

gb_status gbd_access_identify(bool on_loopback, gb_bytes shown, gbd_identity *identity,
                              gb_error *err)
{
    if (!in_force.has_tokens) {
        *identity = (gbd_identity){"loopback", GBD_ROLE_RUN};
        return on_loopback ? GB_OK
                           : refuse("this daemon has no tokens, and so serves only its own machine",
                                    false, err);
    }
    if (!shown.size)
        return refuse("this daemon needs a token", false, err);
    char padded[GBD_LONGEST_TOKEN] = {0};
    memcpy(padded, shown.data, GB_MIN(shown.size, sizeof padded));
    const token *tokens = in_force.tokens.data;
    const token *found = NULL;
    for (size_t i = 0; i < in_force.tokens.size / sizeof *tokens; i++)
        found = same_secret(tokens[i].secret, padded) ? &tokens[i] : found;
    if (!found || shown.size > sizeof padded)
        return refuse("the token is not known", true, err);
    *identity = found->identity;
    return GB_OK;
}
