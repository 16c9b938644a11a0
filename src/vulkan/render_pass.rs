//! Creates the render pass and framebuffer of a graphics pipeline.
//!
//! Classic render passes, unlike dynamic rendering, exist on every Vulkan 1.1 driver.

use ash::vk;

use super::Error;
use super::device::Device;
use super::objects::Owned;
use super::resources::{Resources, format, whole_range};
use crate::plan::{Graphics, Plan};

pub(super) struct RenderPass<'d> {
    pub pass: Owned<'d, vk::RenderPass>,
    pub area: vk::Rect2D,
    /// The image and mip level of each attachment.
    targets: Vec<(usize, u32)>,
}

pub(super) struct Framebuffer<'d> {
    pub framebuffer: Owned<'d, vk::Framebuffer>,
    _views: Vec<Owned<'d, vk::ImageView>>,
}

impl<'d> RenderPass<'d> {
    pub fn new(device: &'d Device, plan: &Plan, graphics: &Graphics) -> Result<Self, Error> {
        let (mut attachments, mut targets) = (Vec::new(), Vec::new());
        // Inside the pass, attachments take the optimal layouts, which is where drivers compress them.
        let mut attach = |target: Option<(usize, u32)>, layout| {
            let Some((image, level)) = target else {
                return vk::AttachmentReference {
                    attachment: vk::ATTACHMENT_UNUSED,
                    layout: vk::ImageLayout::UNDEFINED,
                };
            };
            let planned = &plan.images[image];
            let mut attachment = vk::AttachmentDescription::default()
                .format(format(planned.format))
                .samples(vk::SampleCountFlags::from_raw(planned.samples))
                .load_op(vk::AttachmentLoadOp::LOAD)
                .store_op(vk::AttachmentStoreOp::STORE)
                .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
                .stencil_store_op(vk::AttachmentStoreOp::DONT_CARE)
                .initial_layout(vk::ImageLayout::GENERAL)
                .final_layout(vk::ImageLayout::GENERAL);
            if planned.format.has_stencil() {
                attachment = attachment
                    .stencil_load_op(vk::AttachmentLoadOp::LOAD)
                    .stencil_store_op(vk::AttachmentStoreOp::STORE);
            }
            attachments.push(attachment);
            targets.push((image, level));
            vk::AttachmentReference { attachment: targets.len() as u32 - 1, layout }
        };
        let (mut colors, mut resolves) = (Vec::new(), Vec::new());
        for color in &graphics.colors {
            let layout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
            colors.push(attach(color.map(|it| (it.image, it.level)), layout));
            resolves.push(attach(color.and_then(|it| Some((it.resolve?, 0))), layout));
        }
        let depth = attach(graphics.depth.map(|it| (it.image, 0)), vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL);
        let mut subpass = vk::SubpassDescription::default().color_attachments(&colors).depth_stencil_attachment(&depth);
        if resolves.iter().any(|resolve| resolve.attachment != vk::ATTACHMENT_UNUSED) {
            subpass = subpass.resolve_attachments(&resolves);
        }
        let subpasses = [subpass];

        // The implicit external dependencies would leave the layout transitions unordered with the
        // barriers around the pass.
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
        Ok(Self { pass, area: vk::Extent2D { width, height }.into(), targets })
    }

    pub fn framebuffer(
        &self,
        device: &'d Device,
        plan: &Plan,
        resources: &Resources,
        name: &str,
    ) -> Result<Framebuffer<'d>, Error> {
        let view = |&(image, level): &(usize, u32)| {
            let planned = &plan.images[image];
            resources.images[image].view(device, planned, whole_range(planned).base_mip_level(level).level_count(1))
        };
        let views = self.targets.iter().map(view).collect::<Result<Vec<_>, _>>()?;
        let raw_views: Vec<_> = views.iter().map(|view| view.raw).collect();
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(self.pass.raw)
            .attachments(&raw_views)
            .width(self.area.extent.width)
            .height(self.area.extent.height)
            .layers(1);
        // SAFETY: the views match the attachments one for one, and have at least the pipeline's size.
        let framebuffer = device.own("vkCreateFramebuffer", unsafe { device.raw.create_framebuffer(&info, None) })?;
        device.name(framebuffer.raw, name);
        Ok(Framebuffer { framebuffer, _views: views })
    }
}
