{#- A payload of the type `T`: `pack` spreads a small whole number over all of it, and `unpack` gets it back.
    A torn or partly stale payload unpacks to another number. -#}
{% set types = {
    "i32":    ["i32", "-i32(n)", "u32(-p)"],
    "f32":    ["f32", "f32(n) * 0.25", "u32(p * 4)"],
    "f16":    ["f16", "f16(n)", "u32(p)"],
    "u64":    ["u64", "u64(n) * 0x100000002lu", "u32(p) - u32(p >> 32)"],
    "f64":    ["f64", "f64(n)", "u32(p)"],
    "vec2f":  ["vec2f", "f32(n) * vec2f(3, 2)", "u32(p.x - p.y)"],
    "vec3u":  ["vec3u", "n * vec3u(2, 3, 4)", "p.x + p.y - p.z"],
    "vec4i":  ["vec4i", "i32(n) * vec4(2, 3, 5, -9)", "u32(p.x + p.y + p.z + p.w)"],
    "mat2x3": ["mat2x3f", "f32(n) * mat2x3f(2, 3, 4, 5, 6, 7)", "u32(dot(p[0] + p[1], vec3f(2, 1, -2)))"],
    "array":  ["array<u32, 3>", "Payload(2 * n, 3 * n, 4 * n)", "p[0] + p[1] - p[2]"],
    "struct": ["Record", "Record(2 * n, vec2(3 * n, 4 * n))", "p.head + p.tail.x - p.tail.y"],
    "bool":   ["array<bool, 3>", "Payload(n % 2 == 1, n % 4 > 1, n % 8 > 3)", "u32(p[0]) + 2 * u32(p[1]) + 4 * u32(p[2])"],
} -%}
{{ {"f16": "enable f16;", "f64": "enable wgpu_f64;"}[T] | default("") }}
struct Record { head: u32, tail: vec2u }
alias Payload = {{ types[T][0] }};
fn pack(n: u32) -> Payload { return {{ types[T][1] }}; }
fn unpack(p: Payload) -> u32 { return {{ types[T][2] }}; }
