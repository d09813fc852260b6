/* gbctl kernel */
#include <inttypes.h>

#include "base/units.h"
#include "client/gbctl/cli.h"
#include "client/gbctl/grid.h"
#include "client/lib/client.h"
#include "descriptor/kernel_file.h"
#include "proto/json.h"

gbc_exit gbc_kernel_list(gbc_cli *cli)
{
    Pb__ListKernelsRequest get = PB__LIST_KERNELS_REQUEST__INIT;
    Pb__Reply *reply;
    GBC_TRY(gbc_call(cli, &GB_REQUEST(LIST_KERNELS, list_kernels, &get), &reply));
    const Pb__ListKernelsReply *list = reply->list_kernels;
    if (cli->json) {
        gb_json_message(stdout, &list->base);
        return GBC_DONE;
    }
    gbc_grid grid = {"lll"};
    gbc_grid_row(&grid, "KERNEL\tORIGIN\tSUMMARY");
    for (size_t i = 0; i < list->n_kernels; i++)
        gbc_grid_row(&grid, "%s\t%s\t%s", list->kernels[i]->id, list->kernels[i]->origin,
                     list->kernels[i]->summary);
    gbc_grid_print(&grid, stdout);
    return GBC_DONE;
}

static void show_builds(const Pb__KernelInfo *info)
{
    for (size_t i = 0; i < info->n_builds; i++)
        printf("%s%s on %s", i ? ", " : "", info->builds[i]->state, info->builds[i]->device);
    puts(info->n_builds ? "" : "no device here can run it");
}

static void show_details(const Pb__KernelInfo *info)
{
    printf("%s (%s, version %s)%s%s\n", info->id, info->origin, info->version,
           *info->summary ? ": " : "", info->summary);
    for (size_t i = 0; i < info->n_args; i++)
        printf("  arg       %s\n", info->args[i]->declaration);
    for (size_t i = 0; i < info->n_require; i++)
        printf("  require   %s\n", info->require[i]);
    if (*info->batch)
        printf("  batch     %s\n", info->batch);
    if (info->max_batch)
        printf("  max_batch %" PRIu64 "\n", info->max_batch);
    printf("  timeout   %s\n  code     ", gb_show_duration(info->timeout_us * GB_US).text);
    for (size_t i = 0; i < info->n_implementations; i++)
        printf(" %s", info->implementations[i]);
    printf("\n  fallback  %s%s\n  state     %s; ",
           *info->cpu_fallback ? info->cpu_fallback : "none: ", info->no_cpu_fallback,
           info->active ? "active" : "inactive");
    show_builds(info);
    if (info->jobs)
        printf("  jobs      %" PRIu64 " active, %" PRIu64 " succeeded, %" PRIu64 " failed\n",
               info->jobs->active, info->jobs->succeeded, info->jobs->failed);
}

/* With a `verb`, says in one line what was done. */
static gbc_exit show(const gbc_cli *cli, const Pb__KernelInfo *info, const char *verb)
{
    if (cli->json || !info) {
        gb_json_message(stdout, info ? &info->base : NULL);
    } else if (verb) {
        printf("%s %s: ", verb, info->id);
        show_builds(info);
    } else {
        show_details(info);
    }
    return GBC_DONE;
}

gbc_exit gbc_kernel_show(gbc_cli *cli)
{
    Pb__GetKernelRequest get = PB__GET_KERNEL_REQUEST__INIT;
    Pb__Reply *reply;
    get.id = cli->operands.items[0];
    GBC_TRY(gbc_call(cli, &GB_REQUEST(GET_KERNEL, get_kernel, &get), &reply));
    return show(cli, reply->get_kernel->kernel, NULL);
}

gbc_exit gbc_kernel_warm(gbc_cli *cli)
{
    Pb__WarmKernelRequest warm = PB__WARM_KERNEL_REQUEST__INIT;
    Pb__Reply *reply;
    warm.id = cli->operands.items[0];
    GBC_TRY(gbc_call(cli, &GB_REQUEST(WARM_KERNEL, warm_kernel, &warm), &reply));
    return show(cli, reply->warm_kernel->kernel, "warmed");
}

gbc_exit gbc_add(gbc_cli *cli, Pb__Kernel *kernel)
{
    Pb__AddKernelRequest add = PB__ADD_KERNEL_REQUEST__INIT;
    Pb__Reply *reply;
    add.kernel = kernel;
    GBC_TRY(gbc_call(cli, &GB_REQUEST(ADD_KERNEL, add_kernel, &add), &reply));
    const Pb__KernelInfo *info = reply->add_kernel->kernel;
    if (info && *info->no_cpu_fallback)
        gbc_remark("%s has no CPU fallback: %s", info->id, info->no_cpu_fallback);
    return show(cli, info, "added");
}

gbc_exit gbc_kernel_add(gbc_cli *cli)
{
    gb_draft draft;
    gb_error err;
    gb_draft_init(&draft, &cli->arena);
    if (gb_kernel_file_read(cli->operands.items[0], gb_read_from_disk, &draft, &err) != GB_OK)
        return gbc_fail(cli, GBC_BAD_USAGE, &err, NULL);
    return gbc_add(cli, &draft.kernel);
}

gbc_exit gbc_kernel_remove(gbc_cli *cli)
{
    Pb__RemoveKernelRequest remove = PB__REMOVE_KERNEL_REQUEST__INIT;
    Pb__Reply *reply;
    remove.id = cli->operands.items[0];
    GBC_TRY(gbc_call(cli, &GB_REQUEST(REMOVE_KERNEL, remove_kernel, &remove), &reply));
    if (cli->json)
        printf("{\"removed\":\"%s\"}\n", remove.id);
    else
        printf("removed %s\n", remove.id);
    return GBC_DONE;
}
