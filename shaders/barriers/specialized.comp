#version 450
// Reverses `values` through an array whose length, like the workgroup's size, is a specialization constant.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint EACH = 1;
const uint LENGTH = gl_WorkGroupSize.x * EACH;
layout(binding = 0) buffer Values { uint length_seen; uint values[]; };
shared uint staged[LENGTH];
shared uint after;  // An array that kept its default length would run into this.

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (lane == 0) { after = staged.length(); }
    for (uint at = lane; at < LENGTH; at += gl_WorkGroupSize.x) { staged[at] = values[at]; }
    barrier();
    for (uint at = lane; at < LENGTH; at += gl_WorkGroupSize.x) { values[at] = staged[LENGTH - 1 - at]; }
    if (lane == 0) { length_seen = after; }
}
