#version 450
// Gathers the least operand in texel 0 and the greatest in texel 2. WGSL has no texel buffers.

layout(local_size_x = 64) in;
layout(set = 0, binding = 0, {{ T.format }}) uniform {{ T.image }} texels;
layout(set = 0, binding = 1, std430) readonly buffer Operands { {{ T.scalar }} values[64]; } operands;

void main() {
    {{ T.scalar }} operand = operands.values[gl_LocalInvocationIndex];
    imageAtomicMin(texels, 0, operand);
    imageAtomicMax(texels, 2, operand);
}
