//! Chooses the GPU generation that a no-op kernel shim reports to its driver.

use anyhow::{Result, bail};

use super::options::Options;

impl Options {
    /// Leaves the generation's name in `gpu`, and sets the shim's variable. Call it once all layers are joined.
    pub fn with_gpu_chosen(mut self) -> Result<Self> {
        let of_variable = |name: &String| self.env.get(name).cloned().or_else(|| std::env::var(name).ok());
        let exported = self.gpu_variable.as_ref().and_then(of_variable).filter(|value| !value.is_empty());
        let Some(asked) = self.gpu.take().or(exported).or_else(|| self.gpus.keys().next().cloned()) else {
            return Ok(self);
        };
        let is_asked = |word: &String| !word.is_empty() && word.eq_ignore_ascii_case(&asked);
        let listed = self.gpus.iter().find(|(name, value)| is_asked(name) || is_asked(value));
        let (name, value) = match (listed, &self.gpu_variable) {
            (Some(listed), _) => listed,
            // The shim knows more chips than the profile lists.
            (None, Some(_)) => (&asked, &asked),
            (None, None) if self.gpus.is_empty() => bail!("--gpu needs a profile with `gpus`, such as --profile radv"),
            (None, None) => bail!("no GPU generation `{asked}`; {}", self.generations()),
        };
        self.env.extend(self.gpu_variable.clone().map(|variable| (variable, value.clone())));
        self.gpu = Some(name.clone());
        Ok(self)
    }

    /// A driver that does not know a chip only fails to load, so this adds the likely cause to such an error.
    pub fn with_gpu_hint(&self, error: anyhow::Error) -> anyhow::Error {
        match self.gpu.as_ref().filter(|&gpu| !self.gpus.contains_key(gpu)) {
            Some(gpu) => anyhow::anyhow!("{error:#}\nthe driver may not know the GPU `{gpu}`; {}", self.generations()),
            None => error,
        }
    }

    fn generations(&self) -> String {
        format!("this profile has: {}", Vec::from_iter(self.gpus.keys().map(String::as_str)).join(", "))
    }
}
