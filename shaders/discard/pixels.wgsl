// Which pixels of the default 4×4 target discard: those whose index is a multiple of `every`.
//
//   every = 1: all    2: x . x .    3: x . . x    5: x . . .
//                        x . x .       . . x .       . x . .
//                        x . x .       . x . .       . . x .
//                        x . x .       x . . x       . . . x
@group(1) @binding(0) var<uniform> every: u32;

fn pixel_at(position: vec4f) -> u32 {
    return (u32(position.y) * 4 + u32(position.x)) % 16;  // A helper beyond the edge stays in bounds.
}

fn is_doomed(pixel: u32) -> bool {
    return pixel % every == 0;
}
