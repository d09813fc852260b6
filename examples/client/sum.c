/* Sums the rows of a matrix through the daemon, and says where that ran.
 *
 *     cc sum.c $(pkg-config --cflags --libs gpubridge) -o sum */
#include <gpubridge.h>
#include <stdio.h>

int main(void)
{
    float x[2][3] = {{1, 2, 3}, {10, 20, 30}};
    float sum[2];
    gb_arg args[] = {gb_2d(gb_in_f32("x", &x[0][0], 6), 2, 3), gb_out_f32("sum", sum, 2)};

    gb_client *gb;
    gb_result *result = NULL;
    gb_error err;
    bool failed = gb_connect(NULL, &gb, &err) || gb_run(gb, "vector-sum", args, 2, &result, &err);
    if (failed)
        fprintf(stderr, "sum: %s\n", err.message);
    else
        printf("%g and %g, on %s\n", sum[0], sum[1], gb_result_outcome(result, 0)->device);
    gb_result_free(result);
    gb_disconnect(gb);
    return failed;
}
