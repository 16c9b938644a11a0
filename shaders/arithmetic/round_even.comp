#version 450
layout(local_size_x = 6) in;
layout(binding = 0) buffer Halves { {{ T }} values[6]; };
void main() { values[gl_LocalInvocationIndex] = roundEven(values[gl_LocalInvocationIndex]); }
