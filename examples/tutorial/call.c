/* Calls the kernel of norm.kernel, once that is added. */
#include <gpubridge.h>
#include <stdio.h>

int main(void)
{
    float x[] = {3, 4, 5, 12};
    float out[2];
    gb_arg args[] = {gb_2d(gb_in_f32("x", x, 4), 2, 2), gb_out_f32("out", out, 2)};

    gb_client *gb;
    gb_error err;
    bool failed = gb_connect(NULL, &gb, &err) || gb_run(gb, "row-norm", args, 2, NULL, &err);
    if (failed)
        fprintf(stderr, "call: %s\n", err.message);
    else
        printf("%g %g\n", out[0], out[1]);
    gb_disconnect(gb);
    return failed;
}
