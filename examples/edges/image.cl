// Kernels on grey pictures, which are h rows of w bytes.

int pixel(__global const uchar *image, int x, int y, int w, int h)
{
    return image[clamp(y, 0, h - 1) * w + clamp(x, 0, w - 1)];
}

// Something to look at: a Julia set.
__kernel void fractal(__global uchar *image, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1), steps = 0;
    if (x >= w || y >= h)
        return;
    float2 z = (float2)(x - w / 2, y - h / 2) * 3.2f / w;
    for (; steps < 255 && dot(z, z) < 4; steps++)
        z = (float2)(z.x * z.x - z.y * z.y - 0.8f, 2 * z.x * z.y + 0.156f);
    image[y * w + x] = 16 * sqrt((float)steps);
}

__kernel void blur(__global const uchar *image, __global uchar *soft, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1), total = 8;
    if (x >= w || y >= h)
        return;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            total += pixel(image, x + dx, y + dy, w, h) << (2 - abs(dx) - abs(dy));
    soft[y * w + x] = total / 16;
}

__kernel void sobel(__global const uchar *image, __global uchar *edges, int gain, int w, int h)
{
    int x = get_global_id(0), y = get_global_id(1), across = 0, down = 0;
    if (x >= w || y >= h)
        return;
    for (int d = -1; d <= 1; d++) {
        int weight = 2 - abs(d);
        across += weight * (pixel(image, x + 1, y + d, w, h) - pixel(image, x - 1, y + d, w, h));
        down += weight * (pixel(image, x + d, y + 1, w, h) - pixel(image, x + d, y - 1, w, h));
    }
    edges[y * w + x] = convert_uchar_sat(gain * (int)(abs(across) + abs(down)) / 4);
}

__kernel void histogram(__global const uchar *image, __global uint *counts, int n)
{
    if (get_global_id(0) < n)
        atomic_inc(&counts[image[get_global_id(0)]]);
}

// Draws the counts, on a logarithmic scale, into the bottom quarter of the picture.
__kernel void chart(__global const uint *counts, __global uchar *picture, int w, int h)
{
    int x = get_global_id(0), height = get_global_id(1);
    if (x >= w || height >= h / 4)
        return;
    float share = log1p((float)counts[x * 256 / w]) / log1p((float)w * h);
    __global uchar *at = &picture[(h - 1 - height) * w + x];
    *at = height < share * (h / 4) ? 160 + *at / 3 : *at / 3;
}
