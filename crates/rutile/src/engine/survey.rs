//! An account of the code that exists, for a recording that starts late. It changes none of that code.

use super::code::RegionState;
use super::{Engine, Unit, write};
use crate::observe::{Survey, SurveyedBlock, SurveyedRegion};
use backend::{CodeOffset, patch};
use ir::{Site, site_of};
use vm::Iseq;

/// Shows the code of each ISEQ in turn. The current frame must be complete.
pub fn survey(mut show: impl FnMut(Survey<'_>)) {
    // Nothing keeps the ISEQs alive, so no collection may start.
    _ = vm::check::in_stillness(|| {
        // SAFETY: the walk takes no lock of ours, and does not panic.
        let iseqs = unsafe { vm::unless_out_of_memory(vm::yjit::iseqs_with_payloads) };
        write(|engine| _ = engine.attempt(|engine| engine.survey(&iseqs.unwrap_or_default(), &mut show)));
        Ok(())
    });
}

impl Engine {
    fn survey(&self, iseqs: &[Iseq], show: &mut dyn FnMut(Survey<'_>)) {
        let units = || iseqs.iter().filter_map(|&iseq| Some((iseq, self.units.get(iseq)?)));
        let blocks = |unit| Unit::all_versions(unit).filter(|&id| self.code.is_valid(id)).map(|id| self.code.block(id));
        let regions = |unit| {
            Unit::anchors(unit).iter().filter_map(|anchor| {
                let region = &self.code.regions[anchor.region?];
                if let RegionState::Installed(start) = region.state { Some((anchor.pc, start, region)) } else { None }
            })
        };

        // No block knows its size, so each is taken to reach as far as the next code that can run.
        let starts_in = |(_, unit)| blocks(unit).map(|block| block.start).chain(regions(unit).map(|it| it.1));
        let mut starts: Vec<CodeOffset> = units().flat_map(starts_in).collect();
        starts.sort_unstable();
        let next = |start| {
            let end = self.code.space.end_of_zone(start);
            starts.get(starts.partition_point(|&it| it <= start)).map_or(end, |&next| end.min(next))
        };

        let pages = &self.code.space.pages;
        for (iseq, unit) in units() {
            let blocks = blocks(unit).map(|block| SurveyedBlock {
                pc: block.destination.pc,
                addresses: pages.address(block.start)..pages.address(next(block.start)),
            });
            let regions = regions(unit).map(|(pc, start, region)| {
                let (snapshots, activations) = (&region.exits.snapshots, &region.activations[..]);
                let end = patch::nth(region.exits.start, snapshots.count()).min(next(start));
                let points = (0..snapshots.count()).map(|number| snapshots.get(number).point);
                SurveyedRegion {
                    pc,
                    address: pages.address(start),
                    bytes: (start.0..end.0).flat_map(|at| pages.read::<1>(CodeOffset(at))).collect(),
                    activations,
                    exits: points.map(|point| site_of(activations, point.activation, point.pc)).collect(),
                }
            });
            let profile = unit.profile().borrow();
            let seen = &|pc| profile.has_run(pc).then(|| profile.seen(Site { iseq, copy: 0, pc }));
            show(Survey { iseq, blocks: blocks.collect(), regions: regions.collect(), seen });
        }
    }
}
