//! Decodes image instructions and their optional operands.

use rspirv::dr::{self, Operand};
use rspirv::spirv::{Dim, ImageOperands, Op};

use super::types::Type;
use super::{Decoded, Decoder, Id, id, unmodelled};
use crate::reference::Unmodelled;
use crate::reference::code::{ImageAccess, ImageAction, Instruction, Pure, Reach, Span};

impl Decoder<'_> {
    /// Returns whether the instruction is one of these.
    pub(super) fn image_instruction(&mut self, instruction: &dr::Instruction) -> Decoded<bool> {
        use Op::*;
        let op = instruction.class.opcode;
        let action = match op {
            SampledImage => {
                let parts = [self.operand(instruction, 0)?.span, self.operand(instruction, 1)?.span];
                let (to, parts) = (self.define(instruction)?.at, parts.into());
                self.emit_pure(Pure::Gather { parts, to });
                return Ok(true);
            }
            ImageRead | ImageFetch => ImageAction::Read,
            ImageWrite => ImageAction::Write,
            ImageTexelPointer => ImageAction::TexelPointer,
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod => ImageAction::Sample { projective: false },
            ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod => ImageAction::Sample { projective: true },
            ImageGather => ImageAction::Gather { component: self.constant(instruction, 2)? as u8, four_offsets: false },
            ImageDrefGather => ImageAction::Gather { component: 0, four_offsets: false },
            ImageQueryLod => ImageAction::QueryLod,
            ImageQuerySize | ImageQuerySizeLod => ImageAction::QuerySize,
            ImageQueryLevels => ImageAction::QueryLevels,
            ImageQuerySamples => ImageAction::QuerySamples,
            _ => return Ok(false),
        };
        let image = self.operand(instruction, 0)?;
        let (dim, arrayed) = self.dimensions(image.ty)?;
        let mut handle = image.span;
        if op == ImageTexelPointer {
            handle = self.allocate(1)?;
            self.emit(Instruction::LoadOwn { pointer: image.span.at, to: handle });
        }
        let has_coordinate = instruction.operands.len() > 1 && op != ImageQuerySizeLod;
        let register_if = |wanted: bool, index| wanted.then(|| self.register(instruction, index)).transpose();
        let mut access = ImageAccess {
            action,
            handle: handle.at,
            dim,
            arrayed,
            coordinate: if has_coordinate { self.operand(instruction, 1)?.span } else { Span::default() },
            dref: register_if(instruction.class.opname.contains("Dref"), 2)?,
            bias: None,
            lod: register_if(op == ImageQuerySizeLod, 1)?,
            min_lod: None,
            gradients: None,
            offset: None,
            sample: register_if(op == ImageTexelPointer, 2)?,
            sharing: self.sharing(id(instruction, 0)?, false, &instruction.operands)?,
            value: if op == ImageWrite { self.operand(instruction, 2)?.span } else { self.define(instruction)? },
        };
        self.image_operands(instruction, &mut access)?;
        let reach = Reach { bytes: None, ..image.reach };
        match op {
            ImageWrite => self.note_write(image.ty, reach),
            ImageTexelPointer => self.name(instruction, access.value)?.reach = reach,
            _ => {}
        }
        self.emit(Instruction::Image(Box::new(access)));
        Ok(true)
    }

    fn dimensions(&self, ty: Id) -> Decoded<(Dim, bool)> {
        match *self.ty(ty)? {
            Type::Pointer(_, image) | Type::SampledImage(image) => self.dimensions(image),
            Type::Image { dim, arrayed } if dim != Dim::DimSubpassData => Ok((dim, arrayed)),
            _ => Err(Unmodelled(format!("the image type %{ty}"))),
        }
    }

    fn image_operands(&self, instruction: &dr::Instruction, access: &mut ImageAccess) -> Decoded {
        let mut operands = instruction.operands.iter().skip_while(|it| !matches!(it, Operand::ImageOperands(_)));
        let Some(&Operand::ImageOperands(mask)) = operands.next() else { return Ok(()) };
        let mut next = || {
            let id = operands.next().and_then(Operand::id_ref_any).ok_or_else(|| unmodelled(instruction))?;
            self.value(id).map(|value| value.span)
        };
        for flag in mask.iter() {
            match flag {
                ImageOperands::BIAS => access.bias = Some(next()?.at),
                ImageOperands::LOD => access.lod = Some(next()?.at),
                ImageOperands::GRAD => access.gradients = Some([next()?, next()?]),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => access.offset = Some(next()?),
                ImageOperands::CONST_OFFSETS => {
                    access.offset = Some(next()?);
                    if let ImageAction::Gather { four_offsets, .. } = &mut access.action {
                        *four_offsets = true;
                    }
                }
                ImageOperands::SAMPLE => access.sample = Some(next()?.at),
                ImageOperands::MIN_LOD => access.min_lod = Some(next()?.at),
                ImageOperands::NON_PRIVATE_TEXEL => access.sharing.private = false,
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {}
                ImageOperands::VOLATILE_TEXEL | ImageOperands::NONTEMPORAL => {}
                ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND => {}
                _ => return Err(Unmodelled(format!("the image operand {flag:?}"))),
            }
        }
        Ok(())
    }
}
