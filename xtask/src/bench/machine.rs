//! Takes what noise it can out of the machine.

use std::fs;

use anyhow::{Context, Result, ensure};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::personality::{self, Persona};
use nix::unistd::Pid;

pub struct Machine {
    pub cpu: usize,
    pub cpu_model: Option<String>,
    pub random_addresses: bool,
}

impl Machine {
    /// Pins this process to one CPU and turns address randomisation off. The engines inherit both.
    pub fn steady(cpu: Option<usize>) -> Result<Self> {
        let cpu = pin(cpu)?;
        // Containers often forbid this, and results without it are still worth having.
        let fixed = personality::get().and_then(|persona| personality::set(persona | Persona::ADDR_NO_RANDOMIZE));
        if let Err(error) = fixed {
            eprintln!("warning: address randomisation stays on ({error})");
        }
        Ok(Self { cpu, cpu_model: cpu_model(), random_addresses: fixed.is_err() })
    }
}

fn pin(wanted: Option<usize>) -> Result<usize> {
    let this_thread = Pid::from_raw(0);
    let allowed = sched_getaffinity(this_thread).context("cannot list the CPUs")?;
    let available: Vec<_> = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true)).collect();
    // The last, since the first tends to serve the interrupts.
    let cpu = wanted.or(available.last().copied()).context("no CPU is available")?;
    ensure!(available.contains(&cpu), "--cpu {cpu} is not one of the available CPUs, {available:?}");

    let mut only = CpuSet::new();
    only.set(cpu)?;
    sched_setaffinity(this_thread, &only).with_context(|| format!("cannot pin to CPU {cpu}"))?;
    Ok(cpu)
}

fn cpu_model() -> Option<String> {
    let info = fs::read_to_string("/proc/cpuinfo").ok()?;
    let (_, model) = info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?;
    Some(model.trim().to_owned())
}
