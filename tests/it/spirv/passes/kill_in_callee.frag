#version 450
layout(binding = 0) buffer Marks { uint marks[16]; };
layout(location = 0) out uint color;

uint checked(uint pixel) {
    if (pixel % 2 == 1) discard;
    return 2;
}

void main() {
    uint pixel = uint(gl_FragCoord.y) * 4 + uint(gl_FragCoord.x);
    color = 6;
    atomicOr(marks[pixel], 1);
    atomicOr(marks[pixel], checked(pixel) | 4);
    if (pixel < 8) return;
    atomicOr(marks[pixel], 8);
}
