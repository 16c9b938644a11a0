{# GLSL for what WGSL cannot say: image atomics that return a value, texel buffers, a strong
   compare-exchange, float min and max. `kind` says where the 128 `cells` lie. With `contended` every
   turn of every invocation meets in cells 37 and 101; without, each has two cells to itself. The
   result of the second operation is unused. `runs` and `turn` are as in places.wgsl. #}
{% set scalar = {"i32": "int", "u32": "uint", "i64": "int64_t", "u64": "uint64_t", "f32": "float", "f64": "double"}[T] %}
{% set in_image = kind not in ["buffer", "shared"] %}
#extension GL_KHR_memory_scope_semantics : require
{% if T in ["i64", "u64"] %}
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension {{ "GL_EXT_shader_image_int64" if in_image else "GL_EXT_shader_atomic_int64" }} : require
{% elif T in ["f32", "f64"] %}
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
{% endif %}

{% if in_image %}
{% set format = {"i32": "r32i", "u32": "r32ui", "i64": "r64i", "u64": "r64ui", "f32": "r32f"}[T] %}
{% set prefix = {"i32": "i", "u32": "u", "i64": "i64", "u64": "u64", "f32": ""}[T] %}
layout(binding = 0, {{ format }}) uniform coherent {{ prefix }}{{ kind }} cells;
{% else %}
layout(binding = 0, std430) coherent buffer Cells { {{ scalar }} values[]; } cells;
{% endif %}
layout(binding = 1, std430) readonly buffer Runs { int runs[16]; };
layout(binding = 2, std430) readonly buffer Operands { {{ scalar }} operands[64]; };
layout(binding = 3, std430) buffer Returned { {{ scalar }} returned[64]; };

{% if kind == "buffer" %}
#define CELL(n) cells.values[n]
{% elif kind == "shared" %}
shared {{ scalar }} staged[128];
#define CELL(n) staged[n]
{% elif kind in ["image1D", "imageBuffer"] %}
#define CELL(n) cells, (n)
{% elif kind in ["image2D", "image1DArray"] %}
#define CELL(n) cells, ivec2((n) % 16, (n) / 16)
{% else %}
#define CELL(n) cells, ivec3((n) % 8, (n) / 8 % 4, (n) / 32)
{% endif %}
#define RELAXED {{ "gl_ScopeWorkgroup" if kind == "shared" else "gl_ScopeDevice" }}, 0, 0
#define SLOT (16 * turn + lane)
#define USED {{ "37" if contended else "SLOT" }}
#define OPERAND operands[{{ "0" if contended else "SLOT" }}]
{% set atomic = "imageAtomic" if in_image else "atomic" %}
{% if op ~ "" == "load_store" %}
#define ACT returned[SLOT] = {{ atomic }}Load(CELL(USED), RELAXED), \
    {{ atomic }}Store(CELL(USED), OPERAND, RELAXED), {{ atomic }}Store(CELL(64 + USED), OPERAND, RELAXED)
{% elif op ~ "" == "compare_exchange" %}
layout(binding = 4, std430) readonly buffer Comparands { {{ scalar }} comparands[64]; };
#define ACT returned[SLOT] = {{ atomic }}CompSwap(CELL(USED), comparands[SLOT], OPERAND), \
    {{ atomic }}CompSwap(CELL(64 + USED), comparands[SLOT], OPERAND)
{% else %}
#define ACT returned[SLOT] = {{ atomic }}{{ op | capitalize }}(CELL(USED), OPERAND), \
    {{ atomic }}{{ op | capitalize }}(CELL(64 + USED), OPERAND)
{% endif %}

{% if place == "callee" %}
void act(int lane, int turn) { ACT; }
{% endif %}

void main() {
    int lane = LANE;
    int count = runs[lane];
    int turn = 0;
{% if kind == "shared" %}
    for (int n = lane; n < 128; n += 16) { staged[n] = cells.values[n]; }
    barrier();
{% endif %}
{% if place == "straight" %}
    ACT;
{% elif place == "if" %}
    if (count == 1) { ACT; }
{% elif place == "fallthrough" %}
    switch (2 * count + lane % 2) {
        case 2: turn = count - 1;
        case 3: ACT; break;
        default: break;
    }
{% elif place == "loop" %}
    for (; turn < count; turn++) { ACT; }
{% elif place == "continuing" %}
    for (; turn < count; ACT, turn++) {}
{% elif place == "callee" %}
    act(lane, turn);
{% else %}
#error no such place
{% endif %}
{% if kind == "shared" %}
    barrier();
    for (int n = lane; n < 128; n += 16) { cells.values[n] = staged[n]; }
{% endif %}
}
