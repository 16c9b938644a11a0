#version 450
// Each invocation fills its elements of two shared arrays, then reads those of its mirror image.
layout(local_size_x = 4, local_size_x_id = 0) in;
layout(constant_id = 1) const uint EACH = 1;
const uint SIZE = gl_WorkGroupSize.x;
layout(binding = 0) buffer Results { uvec2 results[]; };
{% if shape == 'flat' %}
shared uint first[SIZE * EACH];
shared uint second[SIZE * EACH];
#define AT(array, lane, k) array[(k) * SIZE + (lane)]
{% elif shape == 'nested' %}
shared uint first[SIZE][EACH];
shared uint second[SIZE][EACH];
#define AT(array, lane, k) array[lane][k]
{% else %}
struct Own { uint first[EACH]; uint second[EACH]; };
shared Own owns[SIZE];
#define AT(array, lane, k) owns[lane].array[k]
{% endif %}

void main() {
    uint lane = gl_LocalInvocationIndex;
    for (uint k = 0; k < EACH; k++) {
        AT(first, lane, k) = lane + 1;
        AT(second, lane, k) = 1000 + k;
    }
    barrier();
    uvec2 sums = uvec2(0);
    for (uint k = 0; k < EACH; k++) sums += uvec2(AT(first, SIZE - 1 - lane, k), AT(second, SIZE - 1 - lane, k));
    results[lane] = sums;
}
