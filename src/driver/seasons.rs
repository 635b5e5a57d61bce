//! Puts the schemes' tables on the device, and keeps their monthly data at the present month.

use super::Settings;
use crate::Result;
use crate::compute::{Device, Field, Plan};
use crate::grid::{Layout, Patch, Space};
use crate::process::{MONTH_FRACTION, Monthly, Registry};

const MONTHS: usize = 12;

pub struct Seasons {
    sources: Vec<(Box<dyn Monthly>, Vec<Field>)>,
    fraction: Field,
    /// The first of the two months that the device holds.
    loaded: Option<usize>,
}

impl Seasons {
    pub fn new(
        plan: &mut Plan,
        settings: &Settings,
        registry: &mut Registry,
        layout: &Layout,
    ) -> Result<Self> {
        let (mut sources, fraction) = (Vec::new(), plan.table(MONTH_FRACTION, vec![0.0]));
        registry.data.push((MONTH_FRACTION, fraction));
        for (_, process) in settings.schedule.schemes().filter(|(slot, _)| slot.enabled) {
            let data = process.data(settings.column_count(Space::Columns))?;
            let tables =
                data.tables.into_iter().map(|(name, values)| (name, plan.table(name, values)));
            registry.data.extend(tables);
            let Some(monthly) = data.monthly else { continue };
            let allocate = |(name, levels)| (name, plan.field(name, layout.columns, levels, 2));
            let fields: Vec<_> = monthly.fields().into_iter().map(allocate).collect();
            sources.push((monthly, fields.iter().map(|field| field.1).collect()));
            registry.data.extend(fields);
        }
        Ok(Self { sources, fraction, loaded: None })
    }

    /// Reads every month, so that a fault in a late one does not end a long run.
    pub fn check(&self, patch: &Patch) -> Result<()> {
        let columns = patch.column_numbers(Space::Columns);
        let mut reads = self
            .sources
            .iter()
            .flat_map(|(source, _)| (0..MONTHS).map(move |month| (source, month)));
        reads.try_for_each(|(source, month)| source.read(month, &columns).map(drop))
    }

    pub fn update(
        &mut self,
        device: &mut Device,
        (layout, patch): (&Layout, &Patch),
        (month, fraction): (usize, f64),
    ) -> Result<()> {
        if self.sources.is_empty() {
            return Ok(());
        }
        for (source, fields) in self.sources.iter().filter(|_| self.loaded != Some(month)) {
            for later in 0..2 {
                let read =
                    source.read((month + later) % MONTHS, &patch.column_numbers(Space::Columns))?;
                for (field, values) in fields.iter().zip(read) {
                    let value = |column: usize, k| values[column * field.levels() + k];
                    layout.write(device, patch, (Space::Columns, field.member(later)), value)?;
                }
            }
        }
        self.loaded = Some(month);
        device.write(self.fraction, &[fraction])
    }
}
