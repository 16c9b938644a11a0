#version 450
layout(binding = 0, r32ui) uniform readonly uimage2DArray pile;
layout(binding = 1) buffer Result { ivec3 extent; uint last; };
void main() {
    extent = imageSize(pile);
    last = imageLoad(pile, extent - 1).x;
}
