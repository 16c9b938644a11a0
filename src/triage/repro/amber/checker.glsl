#version 450
// Generated. It is no part of the test: {{ purpose }}.
layout(local_size_x = {{ workgroup }}) in;
layout(binding = 0) readonly buffer Got { uint got[]; };
layout(binding = 1) buffer Result { uint result[]; };
{%- if has_table %}
layout(binding = 2) readonly buffer Table { uint table[]; };
{%- endif %}
{%- if task != "copy" %}

const uint ELEMENTS = {{ elements }}u, LEAVES = {{ leaves | length }}u;
const uint UNSIGNED = 0u, SIGNED = 1u, FLOAT = 2u, BOOL = 3u, SIGN = 0x80000000u;
// Of each scalar in an element: its first bit, its width, its kind, and the top of its infinity.
const uvec4 LEAF[LEAVES] = uvec4[]({{ leaves | join(", ") }});

// A 64-bit number, high word first, in the order of the scalar whose bits stand at the top of `code`.
uvec2 key_of(uvec2 code, uint kind, uint infinity) {
  if (kind == BOOL) return uvec2(min(code.x, 1u), 0u);
  if (kind == SIGNED) code.x ^= SIGN;
  if (kind != FLOAT) return code;
  if ((code.x & ~SIGN) + min(code.y, 1u) > infinity) return uvec2(~0u);
  return code.x < SIGN ? uvec2(code.x | SIGN, code.y) : uvec2(~code.x + uint(code.y == 0u), 0u - code.y);
}

uvec2 code(uint copy, uint element, uint leaf) {
  uint bit = ({{ offset }}) * 8u + LEAF[leaf].x, bits = LEAF[leaf].y;
  if (bits == 64u) return uvec2(got[bit / 32u + 1u], got[bit / 32u]);
  uint top = got[bit / 32u] >> (bit % 32u) << (32u - bits);
  return uvec2(LEAF[leaf].z == FLOAT && bits < 16u ? top >> 1u : top, 0u);
}

uvec2 key(uint copy, uint element, uint leaf) { return key_of(code(copy, element, leaf), LEAF[leaf].z, LEAF[leaf].w); }
bool less(uvec2 a, uvec2 b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }
{%- endif %}
{%- if task in ["elements", "permutation"] %}
uvec2 entry(uint at) { return uvec2(table[2u * at], table[2u * at + 1u]); }
{%- elif task in ["parts", "total"] %}

// Integers add up as keys, in 96 bits. Floats add up in a double, whose words are `y` and `z`.
uvec3 add(uvec3 a, uvec3 b, uint leaf) {
{%- if has_floats %}
  if (LEAF[leaf].z == FLOAT) return uvec3(0u, unpackDouble2x32(packDouble2x32(a.zy) + packDouble2x32(b.zy)).yx);
{%- endif %}
  uint low = a.z + b.z, middle = a.y + b.y, carried = middle + uint(low < a.z);
  return uvec3(a.x + b.x + uint(middle < a.y || carried < middle), carried, low);
}

bool less(uvec3 a, uvec3 b) { return a.x < b.x || (a.x == b.x && less(a.yz, b.yz)); }
{%- endif %}

void main() {
  uint id = gl_GlobalInvocationID.y * {{ row }}u + gl_GlobalInvocationID.x;
  if (id >= {{ invocations }}u) return;
{%- if task == "copy" %}
  result[id] = got[id];
{%- elif task == "elements" %}
  // The table has the least and the greatest key of each scalar, for each choice of each element.
  bool is_right = false;
  for (uint choice = 0u; choice < {{ choices }}u; choice++) {
    bool fits = true;
    for (uint leaf = 0u; leaf < LEAVES; leaf++) {
      uint at = 2u * ((id % {{ period }}u * {{ choices }}u + choice) * LEAVES + leaf);
      uvec2 found = key(id / ELEMENTS, id % ELEMENTS, leaf);
      fits = fits && !less(found, entry(at)) && !less(entry(at + 1u), found);
    }
    is_right = is_right || fits;
  }
  result[id] = is_right ? 0u : 1u;
{%- elif task == "permutation" %}
  // The table has the keys of each distinct element, in order. The result counts how often each is found.
  uint from = 0u, to = {{ distinct }}u;
  while (from < to) {
    uint middle = (from + to) / 2u;
    int order = 0;
    for (uint leaf = 0u; leaf < LEAVES && order == 0; leaf++) {
      uvec2 found = key(id / ELEMENTS, id % ELEMENTS, leaf), wanted = entry(middle * LEAVES + leaf);
      order = int(less(wanted, found)) - int(less(found, wanted));
    }
    if (order == 0) {
      atomicAdd(result[id / ELEMENTS * {{ distinct }}u + middle], 1u);
      return;
    }
    if (order < 0) to = middle; else from = middle + 1u;
  }
{%- elif task == "parts" %}
  uint first = id % {{ parts }}u * {{ part }}u, leaf = id / {{ parts }}u % LEAVES, copy = id / {{ parts }}u / LEAVES;
  uvec3 sum = uvec3(0u);
  for (uint element = first; element < min(first + {{ part }}u, ELEMENTS); element++) {
    uvec2 term = key(copy, element, leaf);
{%- if has_floats %}
    if (LEAF[leaf].z == FLOAT) {
      term = code(copy, element, leaf);
      if (LEAF[leaf].y == 32u) term = unpackDouble2x32(double(uintBitsToFloat(term.x))).yx;
      if (LEAF[leaf].y == 16u) term = unpackDouble2x32(double(unpackHalf2x16(term.x).y)).yx;
    }
{%- endif %}
    sum = add(sum, uvec3(0u, term), leaf);
  }
  for (uint word = 0u; word < 3u; word++) result[3u * id + word] = sum[word];
{%- elif task == "total" %}
  // The table has the least and the greatest total of each scalar.
  uint leaf = id % LEAVES, at = 6u * leaf;
  uvec3 sum = uvec3(0u);
  for (uint part = id * {{ parts }}u; part < (id + 1u) * {{ parts }}u; part++) {
    sum = add(sum, uvec3(got[3u * part], got[3u * part + 1u], got[3u * part + 2u]), leaf);
  }
  if (LEAF[leaf].z == FLOAT) sum.yz = key_of(sum.yz, FLOAT, 0x7ff00000u);
  uvec3 least = uvec3(table[at], table[at + 1u], table[at + 2u]);
  uvec3 most = uvec3(table[at + 3u], table[at + 4u], table[at + 5u]);
  result[id] = less(sum, least) || less(most, sum) ? 1u : 0u;
{%- endif %}
}
