//! Puts the schemes' lookup tables on the device, and keeps the model clock and the time-varying
//! input data up to date. EAMxx's counterpart is `DataInterpolation`.

use super::read_ahead::ReadAhead;
use crate::compute::{Device, Field, Plan, Ranks};
use crate::files::Timeline;
use crate::grid::{Layout, Patch, Space};
use crate::process::{CLOCK, Clock, Registry, TimeVaryingField, TimeVaryingInput};
use crate::setup::Setup;
use crate::{Error, Result};
use std::sync::Arc;

struct Source {
    file: Arc<dyn TimeVaryingInput>,
    reader: ReadAhead,
    timeline: Timeline,
    fields: Vec<Field>,
    weight: Field,
    /// The time record that each member of the fields holds.
    loaded: [Option<usize>; 2],
    loaded_weight: f64,
}

impl Source {
    fn new(
        file: Arc<dyn TimeVaryingInput>,
        plan: &mut Plan,
        (setup, layout): (&Setup, &Layout),
        registry: &mut Registry,
    ) -> Result<Self> {
        let (weight, mut fields) = (plan.table("time weight", vec![0.0]), Vec::new());
        for (name, levels) in file.fields() {
            let field = plan.field("records", layout.columns, levels, 2);
            registry.data.extend([(TimeVaryingField::weight_name(&name), weight), (name, field)]);
            fields.push(field);
        }
        let timeline = Timeline::new(file.time_axis()?, setup.time.calendar);
        let reader = ReadAhead::new(file.clone());
        Ok(Self {
            file,
            reader,
            timeline,
            fields,
            weight,
            loaded: [None; 2],
            loaded_weight: f64::NAN,
        })
    }

    /// The error for a run that extends beyond the period that a time series has `covered`.
    fn outside(&self, covered: &str, needed: &str) -> Error {
        Error::input(format!(
            "{}: its records cover {covered}, but the run {needed}. Change `time.start` or \
             `time.duration`, or give a file that covers the run{}",
            self.file.path().display(),
            match self.file.may_be_climatology() {
                false => "",
                true => ". Only twelve records, one in each calendar month, repeat every year",
            }
        ))
    }

    /// The records that the whole run reads, from the step after `steps_done`.
    fn records(&self, setup: &Setup, steps_done: u64) -> Result<Vec<usize>> {
        let [start, end] =
            [steps_done.min(setup.steps), setup.steps].map(|it| setup.date_after(it));
        let records = self.timeline.records_between(start, end);
        let records = records
            .map_err(|covered| self.outside(&covered, &format!("goes from {start} to {end}")))?;
        match self.timeline.gap(&records, self.file.longest_gap()) {
            None => Ok(records),
            Some([before, after]) => Err(Error::input(format!(
                "{}: has no record between {before} and {after}, which is a longer interval than \
                 its others. Add the records that are missing",
                self.file.path().display()
            ))),
        }
    }
}

pub struct InputData {
    sources: Vec<Source>,
    clock: Field,
}

impl InputData {
    /// Refuses a run that extends beyond a time series.
    pub fn new(
        plan: &mut Plan,
        setup: &Setup,
        registry: &mut Registry,
        layout: &Layout,
    ) -> Result<Self> {
        let (mut sources, clock) = (Vec::new(), plan.table(CLOCK, vec![0.0; Clock::ENTRIES]));
        registry.data.push((CLOCK.into(), clock));
        for (_, process) in setup.schedule.schemes().filter(|(slot, _)| slot.enabled) {
            let data = process.data(setup.column_count(Space::Columns))?;
            let table = |(name, values): (&'static str, _)| (name.into(), plan.table(name, values));
            registry.data.extend(data.tables.into_iter().map(table));
            for file in data.time_varying {
                let source = Source::new(file.into(), plan, (setup, layout), registry)?;
                source.records(setup, steps_behind(setup))?;
                sources.push(source);
            }
        }
        Ok(Self { sources, clock })
    }

    /// A line for each file, which says how its dates are read.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        self.sources.iter().map(|Source { file, timeline, .. }| {
            format!("input {}: {}, {timeline}", file.title(), file.path().display())
        })
    }

    /// Reads each record that the run needs, so that a fault in a late one does not end a long run.
    pub fn check(&self, setup: &Setup, patch: &Patch, ranks: &Ranks) -> Result<()> {
        for source in &self.sources {
            source.file.prepare(patch.columns_in(Space::Columns), ranks)?;
            let mut records = source.records(setup, steps_behind(setup))?;
            if !source.file.is_checked_whole() && records.len() > 2 {
                records.drain(1..records.len() - 1);
            }
            for record in records {
                source.file.read(record, patch.columns_in(Space::Columns))?;
            }
        }
        Ok(())
    }

    /// Loads the records, the interpolation weights and the clock of the step after `steps_done`.
    pub fn update(
        &mut self,
        device: &mut Device,
        (layout, patch): (&Layout, &Patch),
        setup: &Setup,
        steps_done: u64,
    ) -> Result<()> {
        let date = setup.date_after(steps_done + 1);
        for source in &mut self.sources {
            let bracket = source.timeline.bracket(date);
            let bracket = bracket.map_err(|it| source.outside(&it, &format!("reaches {date}")))?;
            for (member, record) in bracket.records.into_iter().enumerate() {
                if source.loaded[member] == Some(record) {
                    continue;
                }
                let next = source.timeline.following(record);
                let read = source.reader.read(record, next, patch.columns_in(Space::Columns))?;
                for (field, values) in source.fields.iter().zip(read) {
                    let value = |column: usize, k| values[column * field.levels() + k];
                    layout.write(device, patch, (Space::Columns, field.member(member)), value)?;
                }
                source.loaded[member] = Some(record);
            }
            if source.loaded_weight != bracket.weight {
                device.write(source.weight, &[bracket.weight])?;
                source.loaded_weight = bracket.weight;
            }
        }
        let mut entries = [0.0; Clock::ENTRIES];
        entries[Clock::Step as usize] = (setup.first_step() + steps_done) as f64;
        entries[Clock::Day as usize] = setup.date_after(steps_done).days(setup.time.calendar);
        device.write(self.clock, &entries)
    }
}

/// The steps that a resumed run has already taken.
fn steps_behind(setup: &Setup) -> u64 {
    setup.resumed_restart().map_or(0, |it| it.record.steps_done)
}
