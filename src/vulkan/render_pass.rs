//! Creates the render pass and framebuffer of a graphics pipeline. Classic render passes, unlike
//! dynamic rendering, exist on every Vulkan 1.1 driver.

use ash::vk;

use super::Error;
use super::device::Device;
use super::objects::Owned;
use super::resources::{Resources, format};
use crate::plan::{Graphics, Plan};

pub(super) struct RenderPass<'d> {
    pub framebuffer: Owned<'d, vk::Framebuffer>,
    pub pass: Owned<'d, vk::RenderPass>,
    pub area: vk::Rect2D,
}

impl<'d> RenderPass<'d> {
    pub fn new(device: &'d Device, plan: &Plan, graphics: &Graphics, resources: &Resources) -> Result<Self, Error> {
        let mut attachments = Vec::new();
        let mut views = Vec::new();
        // Inside the pass, attachments take the optimal layouts, which is where drivers compress them.
        let mut attach = |image: usize, layout| {
            attachments.push(
                vk::AttachmentDescription::default()
                    .format(format(plan.images[image].format))
                    .samples(vk::SampleCountFlags::from_raw(graphics.samples))
                    .load_op(vk::AttachmentLoadOp::LOAD)
                    .store_op(vk::AttachmentStoreOp::STORE)
                    .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                    .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
                    .initial_layout(vk::ImageLayout::GENERAL)
                    .final_layout(vk::ImageLayout::GENERAL),
            );
            views.push(resources.images[image].view.raw);
            vk::AttachmentReference { attachment: views.len() as u32 - 1, layout }
        };
        let unused = vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout: vk::ImageLayout::UNDEFINED };
        let colors: Vec<_> = graphics
            .colors
            .iter()
            .map(|color| color.map_or(unused, |it| attach(it.image, vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL)))
            .collect();
        let depth = graphics
            .depth
            .map_or(unused, |depth| attach(depth.image, vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL));
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors).depth_stencil_attachment(&depth)];

        // The implicit external dependencies would leave the layout transitions unordered with the
        // barriers round the pass.
        let any_access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let (outside, inside) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::ALL_GRAPHICS);
        let dependency =
            vk::SubpassDependency::default().src_access_mask(vk::AccessFlags::MEMORY_WRITE).dst_access_mask(any_access);
        let dependencies = [
            dependency.src_subpass(vk::SUBPASS_EXTERNAL).src_stage_mask(outside).dst_stage_mask(inside),
            dependency.dst_subpass(vk::SUBPASS_EXTERNAL).src_stage_mask(inside).dst_stage_mask(outside),
        ];
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        // SAFETY: every reference names an attachment of the list, in a format that `fit` checked.
        let pass = device.own("vkCreateRenderPass", unsafe { device.raw.create_render_pass(&info, None) })?;

        let [width, height] = graphics.size;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass.raw)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        // SAFETY: the views match the attachments one for one, and have the pipeline's size.
        let framebuffer = device.own("vkCreateFramebuffer", unsafe { device.raw.create_framebuffer(&info, None) })?;
        Ok(Self { framebuffer, pass, area: vk::Extent2D { width, height }.into() })
    }
}
