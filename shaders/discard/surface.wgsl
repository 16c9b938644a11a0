// A surface of small whole numbers, whose differences are exact wherever the quads lie.
// Each call raises it once more, so a helper that stopped computing leaves a step in it.
struct Shape { slope: vec2f, twist: f32 }
@group(0) @binding(0) var<uniform> shape: Shape;
var<private> height: f32;

fn raise() -> f32 {
    height += dot(xy, shape.slope) + shape.twist * xy.x * xy.y;
    return height;
}
