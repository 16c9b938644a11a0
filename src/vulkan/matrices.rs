//! Asks a device for its shapes of cooperative matrices.

use ash::vk;

use super::Instance;
use crate::plan::{Matrix, Scalar, ScalarKind};

impl Instance {
    /// The device must have VK_KHR_cooperative_matrix. If it refuses to answer, it has no shape.
    pub(super) fn matrix_features(&self, device: vk::PhysicalDevice) -> Vec<String> {
        let extension = ash::khr::cooperative_matrix::Instance::new(&self.entry, &self.raw);
        // SAFETY: `device` was enumerated from this instance, and has the extension.
        let shapes = unsafe { extension.get_physical_device_cooperative_matrix_properties(device) };
        let shapes = shapes.unwrap_or_default();
        shapes.iter().filter(|shape| shape.scope == vk::ScopeKHR::SUBGROUP).filter_map(features).flatten().collect()
    }
}

fn features(shape: &vk::CooperativeMatrixPropertiesKHR) -> Option<Vec<String>> {
    let matrix = |component, rows, columns, role| Some(Matrix { scalar: scalar(component)?, rows, columns, role });
    let (m, n, k) = (shape.m_size, shape.n_size, shape.k_size);
    let matrices = [
        matrix(shape.a_type, m, k, 0)?,
        matrix(shape.b_type, k, n, 1)?,
        matrix(shape.c_type, m, n, 2)?,
        matrix(shape.result_type, m, n, 2)?,
    ];
    let product = Matrix::product_feature(matrices, shape.saturating_accumulation != vk::FALSE);
    Some(matrices.into_iter().map(Matrix::feature).chain([product]).collect())
}

/// `VkComponentTypeKHR` counts floats from 16 bits up, then signed and unsigned integers from 8.
fn scalar(component: vk::ComponentTypeKHR) -> Option<Scalar> {
    match component.as_raw() {
        float @ 0..=2 => Some(Scalar::new(ScalarKind::Float, 16 << float)),
        signed @ 3..=6 => Some(Scalar::new(ScalarKind::Sint, 8 << (signed - 3))),
        unsigned @ 7..=10 => Some(Scalar::new(ScalarKind::Uint, 8 << (unsigned - 7))),
        _ => None,
    }
}
