/* Every kind of statement, /* and a nested comment, */ for the passes to work on. */
alias Cell = vec2<u32>;
const GRID: u32 = 8u;
override gravity: f32 = 9.81;

struct Particle { at: vec3f, @align(16) speed: vec3f, mass: f32 }
struct Totals { heaviest: atomic<i32>, moved: atomic<u32>, cells: array<u32, 64> }

@group(0) @binding(0) var<storage, read> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> totals: Totals;
var<workgroup> tile: array<u32, GRID * 2u>;
var<private> seed = 0x9e3779b9u;

fn hash(x: u32) -> u32 { return (x ^ (x >> 16u)) * 0x45d9f3bu; }

fn random() -> f32 {
    seed = hash(seed);
    return f32(seed & 0xffffu) / 65536.0;
}

fn cell_of(at: vec3f) -> Cell {
    if any(at < vec3f(0.0)) { return Cell(); }
    let scaled = vec2u(at.xy * f32(GRID));
    return min(scaled, Cell(GRID - 1u));
}

fn advance(p: ptr<function, Particle>, dt: f32) {
    (*p).speed.y -= gravity * dt;
    var i = 0;
    loop {
        if (*p).at.y > 1e+3 { break; } else if i == 2 { continue; } else { (*p).at += (*p).speed * dt; }
        continuing { i++; break if i >= 4; }
    }
}

fn record(p: Particle, kind: u32) {
    switch kind % 4u {
        case 0u, 1u: { atomicAdd(&totals.moved, 1u); }
        case 2u: {
            if p.mass < 0.5 { break; }
            let before = atomicMax(&totals.heaviest, i32(p.mass * -100.0));
            seed += u32(before);
        }
        default: { seed = reverseBits(seed); }
    }
}

@compute @workgroup_size(16, 1, 1)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {
    var p = particles[group.x * 16u + lane];
    var sum = 0u;
    for (var i = 0u; i < 3u; i++) {
        advance(&p, 0.1 * random());
        let cell = cell_of(p.at);
        sum += cell.x + cell.y * GRID;
        record(p, sum);
    }
    tile[lane] = sum;
    workgroupBarrier();
    var stride = 8u;
    while stride > 0u {
        if lane < stride && sum != 7u { tile[lane] += tile[lane + stride]; }
        workgroupBarrier();
        stride >>= 1u;
    }
    { let sum = tile[0]; totals.cells[lane] = select(sum, countOneBits(sum), lane > 3u); }
}
