//! Searches the stress parameters in three stages: a survey of the tests, a climb on a panel of the hardest,
//! and a final. The final is judged on new measurements alone, since the climb's best were also its luckiest.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;

use super::score::{Score, Sightings};
use crate::plan::Stress;

/// The share of the time at which each stage ends. The last leaves room for the measurement under way.
const SURVEY_ENDS: f64 = 0.2;
const CLIMB_ENDS: f64 = 0.6;
const FINAL_ENDS: f64 = 0.98;
const PANEL: usize = 8;
/// Besides the varied stress and the user's own parameters, which are always in the final.
const FINALISTS: usize = 3;
/// The climb starts with so many random candidates. Later, one in this many is random too.
const RANDOM_STARTS: usize = 4;

pub(super) enum Reading {
    Passed(Sightings),
    /// The test is of no use to the search: it is no litmus test, is skipped, or fails.
    Unfit,
    /// The driver crashed or hung.
    Broke,
}

pub(super) trait Measurer {
    /// `None` when the search must end, after which all the time counts as used.
    fn measure(&mut self, test: usize, stress: Option<Stress>, seed: u64) -> Option<Reading>;
    /// From 0 to 1.
    fn time_used(&self) -> f64;
}

pub struct Ranking {
    /// How many litmus tests passed the survey.
    pub surveyed: usize,
    pub candidates: usize,
    /// The best first, and `None` for the varied stress. Empty if the time allowed no comparison.
    pub finalists: Vec<(Option<Stress>, Score)>,
}

impl Ranking {
    pub fn winner(&self) -> Result<Option<Stress>> {
        ensure!(self.surveyed > 0, "no litmus test of the selection passed within the time");
        match *self.finalists.first().context("no parameters could be compared; give a longer --time")? {
            (_, Score { fired: 0, .. }) => bail!(
                "no twin of the {} tests tried fired under any parameters; give a longer --time, or other tests",
                self.surveyed
            ),
            (stress, _) => Ok(stress),
        }
    }
}

struct Candidate {
    stress: Option<Stress>,
    /// By test.
    sightings: BTreeMap<usize, Sightings>,
    /// Parameters that break the driver are not for a nightly run, however well they score.
    broke: bool,
}

impl Candidate {
    fn new(stress: Option<Stress>) -> Self {
        Self { stress, sightings: BTreeMap::new(), broke: false }
    }
}

struct Search<'r, R> {
    measurer: &'r mut R,
    /// Apart from the one that picks candidates, so that the number of measurements does not change them.
    seeds: Rng,
    unfit: BTreeSet<usize>,
}

pub(super) fn search(measurer: &mut impl Measurer, tests: usize, own: Option<Stress>, seed: u64) -> Ranking {
    let rng = &mut Rng::with_seed(seed);
    let mut search = Search { measurer, seeds: rng.fork(), unfit: BTreeSet::new() };
    let mut order: Vec<_> = (0..tests).collect();
    rng.shuffle(&mut order);

    let order = search.survey(&order);
    let climbed = search.climb(&order[..order.len().min(PANEL)], own, rng);
    let mut finalists = vec![None];
    let best = climbed.iter().filter(|candidate| !candidate.broke).take(FINALISTS).map(|candidate| candidate.stress);
    for stress in best.chain([own]) {
        let broke = climbed.iter().any(|candidate| candidate.broke && candidate.stress == stress);
        if !broke && !finalists.contains(&stress) {
            finalists.push(stress);
        }
    }
    // With nothing to beat, the varied stress would win by default.
    let finalists = if climbed.is_empty() { Vec::new() } else { search.run_final(&order, finalists) };
    Ranking { surveyed: order.len(), candidates: climbed.len(), finalists }
}

impl<R: Measurer> Search<'_, R> {
    /// `None` once the stage has ended.
    fn read(&mut self, test: usize, candidate: &mut Candidate, stage_ends: f64) -> Option<Option<Sightings>> {
        if self.measurer.time_used() >= stage_ends {
            return None;
        }
        if self.unfit.contains(&test) || candidate.broke {
            return Some(None);
        }
        match self.measurer.measure(test, candidate.stress, self.seeds.u32(..).into())? {
            Reading::Passed(sightings) => return Some(Some(sightings)),
            Reading::Broke if candidate.stress.is_some() => candidate.broke = true,
            Reading::Broke | Reading::Unfit => drop(self.unfit.insert(test)),
        }
        Some(None)
    }

    fn has_use_for(&self, tests: &[usize]) -> bool {
        tests.iter().any(|test| !self.unfit.contains(test))
    }

    /// The usable tests, those first that tell candidates apart best: two whose twins were the rarest to fire, one
    /// whose twin was silent, and so on. Silent ones get the lesser part, as the device may be unable to fire them.
    fn survey(&mut self, tests: &[usize]) -> Vec<usize> {
        let mut readings = Vec::new();
        for &test in tests {
            let ends = if readings.is_empty() { CLIMB_ENDS } else { SURVEY_ENDS };
            let Some(sightings) = self.read(test, &mut Candidate::new(None), ends) else { break };
            readings.extend(sightings.map(|sightings| (test, sightings.rate())));
        }
        readings.sort_by(|one, other| one.1.total_cmp(&other.1));
        let (silent, fired) = readings.split_at(readings.partition_point(|&(_, rate)| rate == 0.0));
        let mut places: Vec<_> = fired.iter().zip((0..).map(|nth| nth / 2)).chain(silent.iter().zip(0..)).collect();
        places.sort_by_key(|&(_, place)| place);
        places.into_iter().map(|(&(test, _), _)| test).collect()
    }

    /// The candidates that were tried on the whole panel, the best first.
    fn climb(&mut self, panel: &[usize], own: Option<Stress>, rng: &mut Rng) -> Vec<Candidate> {
        let mut tried: Vec<Candidate> = Vec::new();
        while self.has_use_for(panel) {
            let sound = tried.iter().filter(|candidate| !candidate.broke);
            let best =
                sound.max_by(|one, other| self.score(one).compare(&self.score(other))).and_then(|best| best.stress);
            let mut candidate = Candidate::new(Some(match best {
                _ if tried.is_empty() => own.unwrap_or_default(),
                Some(best) if tried.len() > RANDOM_STARTS && rng.usize(..RANDOM_STARTS) > 0 => best.mutated(rng),
                _ => Stress::random(rng),
            }));
            let is_whole = panel.iter().all(|&test| {
                let reading = self.read(test, &mut candidate, CLIMB_ENDS);
                candidate.sightings.extend(reading.flatten().map(|sightings| (test, sightings)));
                reading.is_some()
            });
            if !is_whole {
                break;
            }
            tried.push(candidate);
        }
        tried.sort_by(|one, other| self.score(other).compare(&self.score(one)));
        tried
    }

    /// The finalists take turns on each test, so that a change in the machine's load is the same for all. A test
    /// counts once all have had it.
    fn run_final(&mut self, tests: &[usize], finalists: Vec<Option<Stress>>) -> Vec<(Option<Stress>, Score)> {
        let mut finalists: Vec<_> = finalists.into_iter().map(Candidate::new).collect();
        for &test in tests.iter().cycle() {
            let round: Option<Vec<_>> = finalists.iter_mut().map(|it| self.read(test, it, FINAL_ENDS)).collect();
            let Some(round) = round.filter(|_| self.has_use_for(tests)) else { break };
            for (finalist, sightings) in finalists.iter_mut().zip(round) {
                finalist.sightings.entry(test).or_default().add(sightings.unwrap_or_default());
            }
        }
        let mut ranking: Vec<_> =
            finalists.iter().filter(|it| !it.broke).map(|it| (it.stress, self.score(it))).collect();
        ranking.retain(|(_, score)| score.twins > 0);
        ranking.sort_by(|one, other| other.1.compare(&one.1));
        ranking
    }

    fn score(&self, candidate: &Candidate) -> Score {
        Score::of(candidate.sightings.iter().filter(|(test, _)| !self.unfit.contains(test)).map(|(_, seen)| *seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A device that has time for 2,000 measurements, which the function makes up.
    struct Model<F>(F, u32);

    impl<F: FnMut(usize, Option<Stress>) -> Reading> Measurer for Model<F> {
        fn measure(&mut self, test: usize, stress: Option<Stress>, _: u64) -> Option<Reading> {
            self.1 += 1;
            Some(self.0(test, stress))
        }

        fn time_used(&self) -> f64 {
            f64::from(self.1) / 2000.0
        }
    }

    fn ranked(device: impl FnMut(usize, Option<Stress>) -> Reading) -> Vec<(Option<Stress>, Score)> {
        search(&mut Model(device, 0), 12, None, 1).finalists
    }

    fn seen(count: u32) -> Reading {
        Reading::Passed(Sightings { count: count.into(), seconds: 1.0 })
    }

    #[test]
    fn one_more_twin_that_fires_outweighs_any_rate_and_then_the_rate_decides() {
        let (best, score) = ranked(|test, stress| match stress {
            Some(stress) if stress.stride == 16 => seen(stress.block),
            _ => seen(if test == 5 { 0 } else { 1_000_000 }),
        })[0];
        assert_eq!((best.map(|best| (best.stride, best.block)), score.fired), (Some((16, 128)), 12));
    }

    #[test]
    fn a_candidate_that_was_lucky_once_does_not_win() {
        let mut lucky_readings = PANEL;
        let ranking = ranked(|_, stress| match stress {
            Some(_) if lucky_readings > 0 => {
                lucky_readings -= 1;
                seen(1_000_000)
            }
            _ => seen(if stress.is_none() { 20 } else { 10 }),
        });
        assert!(ranking.iter().any(|(stress, _)| *stress == Some(Stress::default())));
        assert_eq!(ranking[0].0, None);
    }

    #[test]
    fn parameters_that_break_the_driver_never_win() {
        let ranking = ranked(|test, stress| match stress.map_or(1, |stress| stress.stride) {
            8.. if test == 3 => Reading::Broke,
            stride => seen(stride * if test == 3 { 1 } else { 100 }),
        });
        assert_eq!(ranking[0].0.map(|best| best.stride), Some(4));
    }

    #[test]
    fn a_search_ends_once_no_test_is_left() {
        assert!(ranked(|_, stress| if stress.is_none() { seen(1) } else { Reading::Unfit }).is_empty());
    }
}
