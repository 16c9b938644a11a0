//! Roots, exponentials and trigonometry, each with the bound or the formula that Vulkan gives for it.

use std::f64::consts::PI;

use super::Code::Glsl as Ext;
use super::Kernel::Float;
use super::real::power_of_two;
use super::{Code, Glsl, Kernel, Real};

pub(super) fn kernel(code: Code) -> Option<Kernel> {
    let Ext(function) = code else { return None };
    Some(Float(match function {
        Glsl::Radians => |x, _, _| (x * x.like(PI / 180.0)).inherited(),
        Glsl::Degrees => |x, _, _| (x * x.like(180.0 / PI)).inherited(),
        Glsl::Sin => |x, _, _| wave(x, f64::sin),
        Glsl::Cos => |x, _, _| wave(x, f64::cos),
        Glsl::Tan => |x, _, _| like(x, f64::tan, wave(x, f64::sin) / wave(x, f64::cos)),
        Glsl::Asin => |x, _, _| like(x, f64::asin, atan2(x, sqrt(x.like(1.0) - x * x))),
        Glsl::Acos => |x, _, _| like(x, f64::acos, atan2(sqrt(x.like(1.0) - x * x), x)),
        Glsl::Atan => |x, _, _| atan2(x, x.like(1.0)),
        Glsl::Atan2 => |y, x, _| atan2(y, x),
        Glsl::Sinh => |x, _, _| like(x, f64::sinh, sinh(x)),
        Glsl::Cosh => |x, _, _| like(x, f64::cosh, cosh(x)),
        Glsl::Tanh => |x, _, _| like(x, f64::tanh, sinh(x) / cosh(x)),
        Glsl::Asinh => |x, _, _| like(x, f64::asinh, log(x + sqrt(x * x + x.like(1.0)), f64::ln)),
        Glsl::Acosh => |x, _, _| like(x, f64::acosh, log(x + sqrt(x * x - x.like(1.0)), f64::ln)),
        Glsl::Atanh => |x, _, _| {
            let formula = log((x.like(1.0) + x) / (x.like(1.0) - x), f64::ln) * x.like(0.5);
            like(x, f64::atanh, formula).undefined_if(x.value.abs() >= 1.0)
        },
        Glsl::Exp => |x, _, _| exp(x, f64::exp),
        Glsl::Exp2 => |x, _, _| exp(x, f64::exp2),
        Glsl::Log => |x, _, _| log(x, f64::ln),
        Glsl::Log2 => |x, _, _| log(x, f64::log2),
        Glsl::Pow => |x, y, _| {
            like(x.tainting(y.taint), |x| x.powf(y.value), exp(y * log(x, f64::log2), f64::exp2))
                .undefined_if(x.value < 0.0 || (x.value == 0.0 && y.value <= 0.0))
        },
        Glsl::Sqrt => |x, _, _| sqrt(x),
        Glsl::InverseSqrt => |x, _, _| inverse_sqrt(x),
        _ => return None,
    }))
}

/// `function` of `x` with the precision of `formula`. A step of the formula that leaves its own
/// domain costs the bound, but only `function` decides what is undefined.
fn like(x: Real, function: impl Fn(f64) -> f64, formula: Real) -> Real {
    let precise = function(x.value);
    Real { taint: x.taint, ..formula.centred_on(precise).inherited() }
        .undefined_if(precise.is_nan() && x.value.is_finite())
}

/// `allowance` is given the greatest magnitude of the result.
fn monotonic(x: Real, function: fn(f64) -> f64, allowance: impl Fn(f64) -> f64) -> Real {
    let precise = function(x.value);
    let [below, above] = [x.low(), x.high()].map(|end| (function(end) - precise).abs());
    let spread = below.max(above);
    x.approximate(precise, spread, allowance(precise.abs() + spread))
        .unbounded_if(!x.is_bounded() || below.is_nan() || above.is_nan())
}

fn by_width(x: Real, half: f64, single: f64) -> f64 {
    if x.width == 16 { half } else { single }
}

fn exp(x: Real, function: fn(f64) -> f64) -> Real {
    if x.is_exact_infinity() {
        return x.stepped(function);
    }
    monotonic(x, function, |result| x.ulps(by_width(x, 1.0, 3.0) + 2.0 * x.magnitude(), result))
}

fn log(x: Real, function: fn(f64) -> f64) -> Real {
    let near_one = x.high() >= 0.5 && x.low() <= 2.0;
    let absolute = if near_one { by_width(x, power_of_two(-7), power_of_two(-21)) } else { 0.0 };
    monotonic(x, function, |result| x.ulps(3.0, result).max(absolute)).undefined_if(x.value <= 0.0)
}

pub(super) fn inverse_sqrt(x: Real) -> Real {
    monotonic(x, |x| x.sqrt().recip(), |result| x.ulps(2.0, result)).undefined_if(x.value <= 0.0)
}

pub(super) fn sqrt(x: Real) -> Real {
    // The formula divides 1 by an infinity there, which is exact.
    if x.magnitude() == 0.0 { x } else { like(x, f64::sqrt, x.like(1.0) / inverse_sqrt(x)) }
}

fn wave(x: Real, function: fn(f64) -> f64) -> Real {
    x.approximate(function(x.value), x.error, by_width(x, power_of_two(-7), power_of_two(-11)))
        .unbounded_if(x.magnitude() > PI)
}

fn atan2(y: Real, x: Real) -> Real {
    let precise = y.value.atan2(x.value);
    let corners = [y.low(), y.high()].into_iter().flat_map(|y| [x.low(), x.high()].map(|x| y.atan2(x)));
    let spread = corners.map(|corner| (corner - precise).abs()).fold(0.0, f64::max);
    // The sign of a zero may be ignored, and it decides between -π and π.
    let on_the_cut = x.low() <= 0.0 && y.low() <= 0.0 && y.high() >= 0.0;
    y.tainting(x.taint)
        .approximate(precise, spread, y.ulps(by_width(y, 5.0, 4096.0), precise.abs() + spread))
        .unbounded_if(on_the_cut || !x.is_bounded() || !y.is_bounded())
        .undefined_if(x.value == 0.0 && y.value == 0.0)
}

fn sinh(x: Real) -> Real {
    (exp(x, f64::exp) - exp(-x, f64::exp)) * x.like(0.5)
}

fn cosh(x: Real) -> Real {
    (exp(x, f64::exp) + exp(-x, f64::exp)) * x.like(0.5)
}
