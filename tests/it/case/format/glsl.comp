#version 450
layout(local_size_x_id = 3) in;
layout(constant_id = 7) const int LENGTH = 1;
layout(binding = 0) buffer Loose { uint total; layout(row_major) mat2x3 rows; int tail[]; };
layout(binding = 1) buffer Counter { uint count; } counters[2];
layout(binding = 2, r32i) uniform iimageBuffer texels;
layout(binding = 3) uniform usampler2D combined;
shared uint sized[LENGTH * 2];

void main() {
    atomicAdd(total, sized.length());
    atomicAdd(counters[1].count, 1);
    imageAtomicMin(texels, 1, -3);
    if (gl_LocalInvocationIndex == 0) {
        rows[1][2] = rows[0][1];
        tail[tail.length() - 1] = int(textureLod(combined, vec2(1.25, 0.5), 0).x);
    }
}
