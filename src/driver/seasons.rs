//! Puts the schemes' tables on the device, and keeps their clock and monthly data up to date.

use super::Settings;
use crate::Result;
use crate::compute::{Device, Field, Plan};
use crate::grid::{Layout, Patch, Space};
use crate::process::{CLOCK, Clock, Monthly, Registry};

const MONTHS: usize = 12;

struct Source {
    monthly: Box<dyn Monthly>,
    fields: Vec<Field>,
    /// The first of the two months that the device holds.
    loaded: Option<usize>,
}

pub struct Seasons {
    sources: Vec<Source>,
    clock: Field,
}

impl Seasons {
    pub fn new(
        plan: &mut Plan,
        settings: &Settings,
        registry: &mut Registry,
        layout: &Layout,
    ) -> Result<Self> {
        let (mut sources, clock) = (Vec::new(), plan.table(CLOCK, vec![0.0; Clock::ENTRIES]));
        registry.data.push((CLOCK.into(), clock));
        for (_, process) in settings.schedule.schemes().filter(|(slot, _)| slot.enabled) {
            let data = process.data(settings.column_count(Space::Columns))?;
            let table = |(name, values): (&'static str, _)| (name.into(), plan.table(name, values));
            registry.data.extend(data.tables.into_iter().map(table));
            let Some(monthly) = data.monthly else { continue };
            let allocate = |(name, levels)| (name, plan.field("months", layout.columns, levels, 2));
            let named: Vec<_> = monthly.fields().into_iter().map(allocate).collect();
            let fields = named.iter().map(|field| field.1).collect();
            sources.push(Source { monthly, fields, loaded: None });
            registry.data.extend(named);
        }
        Ok(Self { sources, clock })
    }

    /// Reads every month, so that a fault in a late one does not end a long run.
    pub fn check(&self, patch: &Patch) -> Result<()> {
        let mut reads =
            self.sources.iter().flat_map(|it| (0..MONTHS).map(move |month| (it, month)));
        let columns = patch.columns_in(Space::Columns);
        reads.try_for_each(|(source, month)| source.monthly.read(month, columns).map(drop))
    }

    /// For the step that follows `steps_done`.
    pub fn update(
        &mut self,
        device: &mut Device,
        (layout, patch): (&Layout, &Patch),
        settings: &Settings,
        steps_done: u64,
    ) -> Result<()> {
        let calendar = settings.time.calendar;
        let (month, passed) = settings.date_after(steps_done + 1).within_year(calendar);
        let (mid_month, since_middle) = match passed < 0.5 {
            true => ((month + MONTHS - 1) % MONTHS, passed + 0.5),
            false => (month, passed - 0.5),
        };
        for Source { monthly, fields, loaded } in &mut self.sources {
            let first = if monthly.is_mid_month() { mid_month } else { month };
            if loaded.replace(first) == Some(first) {
                continue;
            }
            for later in 0..2 {
                let read =
                    monthly.read((first + later) % MONTHS, patch.columns_in(Space::Columns))?;
                for (field, values) in fields.iter().zip(read) {
                    let value = |column: usize, k| values[column * field.levels() + k];
                    layout.write(device, patch, (Space::Columns, field.member(later)), value)?;
                }
            }
        }
        let mut entries = [0.0; Clock::ENTRIES];
        entries[Clock::Step as usize] = (settings.first_step() + steps_done) as f64;
        entries[Clock::Day as usize] = settings.date_after(steps_done).days(calendar);
        entries[Clock::SinceMonthStart as usize] = passed;
        entries[Clock::SinceMidMonth as usize] = since_middle;
        device.write(self.clock, &entries)
    }
}
