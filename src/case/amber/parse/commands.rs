//! The commands that run: `RUN`, `CLEAR`, `COPY`, `EXPECT` and `REPEAT`.

use super::Parser;
use crate::case::amber::script::{Action, Command, Expectation, Geometry, Region, Tolerance};
use crate::case::amber::tokens::Kind;
use crate::case::{Problem, limits};
use crate::plan::{Measure, Relation, Topology};

pub(super) const REPEATABLE: [&str; 7] =
    ["CLEAR", "CLEAR_COLOR", "CLEAR_DEPTH", "CLEAR_STENCIL", "COPY", "EXPECT", "RUN"];

const COMPARATORS: [(&str, Relation); 6] = [
    ("EQ", Relation::Equal),
    ("NE", Relation::Unequal),
    ("LT", Relation::Less),
    ("LE", Relation::AtMost),
    ("GT", Relation::Greater),
    ("GE", Relation::AtLeast),
];

impl Parser<'_> {
    /// `None` for one that only sets a clear value.
    pub(super) fn command(&mut self, word: &str) -> Result<Option<Command>, Problem> {
        let start = self.tokens.last();
        let action = match word {
            "RUN" => self.run()?,
            "COPY" => self.copy()?,
            "EXPECT" => Action::Expect(self.expectation()?),
            "CLEAR" | "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => {
                let pipeline = self.pipelines.find(&mut self.tokens)?;
                if !self.settings[pipeline].is_graphics {
                    return Err(self.tokens.expected("a graphics pipeline"));
                }
                let mut values = self.settings[pipeline].clear;
                match word {
                    "CLEAR" => {
                        let action = Action::Clear { pipeline, values };
                        return Ok(Some(Command { span: self.tokens.since(&start), action }));
                    }
                    "CLEAR_COLOR" => values.color.copy_from_slice(&self.color(4)?),
                    _ if self.script.pipelines[pipeline].depth_stencil.is_none() => {
                        return Err(self.tokens.error("this pipeline has no depth and stencil attachment"));
                    }
                    "CLEAR_DEPTH" => values.depth = self.tokens.finite("a depth")?,
                    _ => values.stencil = self.tokens.int::<u8>("a stencil value")?.into(),
                }
                self.settings[pipeline].clear = values;
                return Ok(None);
            }
            _ => return Err(self.tokens.unknown("command to repeat", REPEATABLE)),
        };
        Ok(Some(Command { span: self.tokens.since(&start), action }))
    }

    /// The first iteration is a command of its own, since it alone sees the clear values from before.
    pub(super) fn repeat(&mut self) -> Result<(), Problem> {
        let start = self.tokens.last();
        let count = self.tokens.positive("the count")?;
        if count as usize > limits::SCRIPT_COMMANDS {
            return Err(self
                .tokens
                .error(format!("{count} is past the limit of {} commands", limits::SCRIPT_COMMANDS)));
        }
        let (span, body) = (self.tokens.since(&start), self.tokens);
        let first = self.repeated()?;
        self.script.commands.extend(first);
        if count > 1 {
            self.tokens = body;
            let action = Action::Repeat { count: count - 1, commands: self.repeated()? };
            self.script.commands.push(Command { span, action });
        }
        Ok(())
    }

    fn repeated(&mut self) -> Result<Vec<Command>, Problem> {
        let mut commands = Vec::new();
        while let Some(word) = self.entry()? {
            commands.extend(self.command(word)?);
            self.tokens.end_of_line()?;
        }
        Ok(commands)
    }

    fn color(&mut self, channels: usize) -> Result<Vec<f32>, Problem> {
        (0..channels).map(|_| Ok(f32::from(self.tokens.int::<u8>("a channel from 0 to 255")?) / 255.0)).collect()
    }

    fn copy(&mut self) -> Result<Action, Problem> {
        let from = self.buffers.find(&mut self.tokens)?;
        self.tokens.keyword("TO")?;
        let to = self.buffers.find(&mut self.tokens)?;
        let Ok([source, target]) = self.script.buffers.get_disjoint_mut([from, to]) else {
            return Err(self.tokens.error("a buffer cannot be copied to itself"));
        };
        (target.size, target.len) = (source.size, source.len);
        Ok(Action::Copy { from, to })
    }

    fn run(&mut self) -> Result<Action, Problem> {
        if self.tokens.take("TIMED_EXECUTION") {
            self.script.note(self.tokens.last(), "vkassay times the whole file, not this command");
        }
        let pipeline = self.pipelines.find(&mut self.tokens)?;
        if !self.settings[pipeline].is_graphics {
            let mut count = || self.tokens.int("a number of workgroups");
            return Ok(Action::Dispatch { pipeline, groups: [count()?, count()?, count()?] });
        }
        let geometry = match self.tokens.word("`DRAW_RECT`, `DRAW_GRID` or `DRAW_ARRAY`")? {
            "DRAW_ARRAY" => self.vertices(pipeline)?,
            word @ ("DRAW_RECT" | "DRAW_GRID") => {
                self.tokens.keyword("POS")?;
                let [x, y] = [self.tokens.finite("x")?, self.tokens.finite("y")?];
                self.tokens.keyword("SIZE")?;
                let bounds = [x, y, self.tokens.finite("the width")?, self.tokens.finite("the height")?];
                let mut cells = None;
                if word == "DRAW_GRID" {
                    self.tokens.keyword("CELLS")?;
                    cells = Some([self.tokens.positive("the columns")?, self.tokens.positive("the rows")?]);
                }
                Geometry::Rectangle { bounds, in_pixels: true, cells }
            }
            _ => return Err(self.tokens.unknown("draw", ["DRAW_RECT", "DRAW_GRID", "DRAW_ARRAY"])),
        };
        Ok(Action::Draw { pipeline, geometry })
    }

    fn vertices(&mut self, pipeline: usize) -> Result<Geometry, Problem> {
        self.tokens.keyword("AS")?;
        if self.tokens.take("PATCH_LIST") {
            return Err(self.tokens.unsupported("tessellation"));
        }
        let topology = self.named("topology", Topology::from_name)?;
        let (mut indexed, mut first, mut count, mut first_instance, mut instances) = (false, 0, None, 0, 1);
        while let Some(option) = self.option()? {
            match option {
                "INDEXED" => indexed = true,
                "START_IDX" => first = self.tokens.int("the first index")?,
                "COUNT" => count = Some(self.tokens.positive("the count")?),
                "START_INSTANCE" => first_instance = self.tokens.int("the first instance")?,
                "INSTANCE_COUNT" => instances = self.tokens.positive("the number of instances")?,
                _ => return Err(self.tokens.unknown("option of a draw", [])),
            }
        }
        let pipeline = &self.script.pipelines[pipeline];
        let counted = if indexed { pipeline.indices } else { pipeline.vertex_data.first().map(|data| data.buffer) };
        let rest = counted.and_then(|buffer| self.script.buffers[buffer].len.checked_sub(first as usize));
        let count = count.or_else(|| rest?.try_into().ok());
        let count =
            count.ok_or_else(|| self.tokens.error("the pipeline has no vertices or indices to draw from here"))?;
        Ok(Geometry::Vertices { topology, indexed, first, count, first_instance, instances })
    }

    fn expectation(&mut self) -> Result<Expectation, Problem> {
        let buffer = self.buffers.find(&mut self.tokens)?;
        let measure: Option<fn(f64) -> Measure> = match self.tokens.word("`IDX` or a comparison of buffers")? {
            "IDX" => return self.probe(buffer),
            "EQ_BUFFER" => None,
            "RMSE_BUFFER" => Some(Measure::RootMeanSquare),
            "EQ_HISTOGRAM_EMD_BUFFER" => Some(Measure::Histogram),
            _ => {
                let known = ["IDX", "EQ_BUFFER", "RMSE_BUFFER", "EQ_HISTOGRAM_EMD_BUFFER"];
                return Err(self.tokens.unknown("expectation", known));
            }
        };
        let buffers = [buffer, self.buffers.find(&mut self.tokens)?];
        let Some(measure) = measure else { return Ok(Expectation::Buffers { buffers, measure: Measure::Bytes }) };
        self.tokens.keyword("TOLERANCE")?;
        Ok(Expectation::Buffers { buffers, measure: measure(self.tokens.finite("a tolerance")?.into()) })
    }

    fn probe(&mut self, buffer: usize) -> Result<Expectation, Problem> {
        let x: u32 = self.tokens.int("an offset")?;
        if let Kind::Int(_) = self.tokens.peek() {
            let y = self.tokens.int("y")?;
            self.tokens.keyword("SIZE")?;
            let bounds = [x, y, self.tokens.positive("the width")?, self.tokens.positive("the height")?];
            let channels = self.tokens.choice("comparison", &[("EQ_RGB", 3), ("EQ_RGBA", 4)])?;
            let (color, tolerances) = (self.color(channels)?, self.tolerances(channels)?);
            return Ok(Expectation::Pixels {
                buffer,
                region: Region::Pixels(bounds.map(|n| n as f32)),
                color,
                tolerances,
            });
        }
        let tolerances = self.tolerances(4)?;
        let is_near = !tolerances.is_empty();
        let relation = match is_near {
            true => self.tokens.keyword("EQ").map(|()| Relation::Equal)?,
            false => self.tokens.choice("comparison", &COMPARATORS)?,
        };
        let (element, mut values) = (self.script.buffers[buffer].element.clone(), Vec::new());
        while values.is_empty() || !self.tokens.at_line_end() {
            values.push(self.tokens.value(element.leaf(values.len()).scalar)?);
        }
        Ok(Expectation::Values { buffer, element, offset: x as usize, relation, is_near, values, tolerances })
    }

    fn tolerances(&mut self, most: usize) -> Result<Vec<Tolerance>, Problem> {
        let mut tolerances = Vec::new();
        if self.tokens.take("TOLERANCE") {
            while tolerances.is_empty() || matches!(self.tokens.peek(), Kind::Int(_) | Kind::Float(_)) {
                let value = self.tokens.float("a tolerance")?;
                if tolerances.len() == most {
                    return Err(self.tokens.error(format!("this comparison takes at most {most} tolerances")));
                }
                tolerances.push(Tolerance { value, is_percent: self.tokens.take("%") });
            }
        }
        Ok(tolerances)
    }
}
