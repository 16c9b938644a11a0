#version 450
// Each invocation of two workgroups reports its ids and the workgroup's size, each packed into a number.
layout(local_size_x = 2, local_size_y = 3, local_size_z = 2) in;
layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(binding = 0) buffer Results { uint arrivals; uvec3 seen[]; };

uint pack(uvec3 v) { return v.x + 1000 * v.y + 1000000 * v.z; }

void main() {
    uint count = gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z;
    atomicAdd(arrivals, 1);
    seen[gl_WorkGroupID.y * count + gl_LocalInvocationIndex] =
        uvec3(pack(gl_LocalInvocationID), pack(gl_GlobalInvocationID), pack(gl_WorkGroupSize));
}
