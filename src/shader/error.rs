//! Why a shader gave no program.

use std::fmt::Display;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// In bytes of the source.
    pub span: Option<Range<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The source is wrong.
    Invalid,
    /// The value given to this constant is wrong.
    Constant(String),
    /// The shader has no such function, or a lowering does not apply to it.
    Request,
    /// The shader may be right, but uses something that vkassay lacks.
    Unsupported,
    /// A compiler or a pass panicked, or made invalid SPIR-V.
    Compiler,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), span: None }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(super) fn request(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Request, message)
    }

    pub(super) fn compiler(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Compiler, message)
    }

    pub(super) fn unsupported(what: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, format!("vkassay does not support {what}"))
    }

    pub(super) fn at(self, span: Option<Range<usize>>) -> Self {
        Self { span, ..self }
    }
}
