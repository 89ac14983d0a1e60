//! Telling one story again and again, with a kill and a power cut at each of its steps.

use super::at_every_step::record;
use crate::support::*;

/// One telling of a story, in which one command is killed at one step, and the power is cut there.
pub struct Trial {
    pub home: Home,
    /// How many of the commands that can be interrupted are still to come before that one.
    commands_to_spare: isize,
    step: usize,
    was_killed: bool,
}

impl Trial {
    /// Tries each step of each command in turn.
    pub fn at_each_step(script: fn(&Call) -> Reply, story: impl Fn(&mut Self)) {
        let mut kills = 0;
        for command in 0.. {
            for step in 0.. {
                println!("command {command}, step {step}");
                let home = Home::new(script);
                home.set("defaults.heartbeat = 'off'");
                let mut trial = Self {
                    home,
                    commands_to_spare: command,
                    step,
                    was_killed: false,
                };
                story(&mut trial);
                if trial.commands_to_spare >= 0 {
                    return assert!(kills > 20, "it took only {kills} steps");
                }
                if !trial.was_killed {
                    break;
                }
                kills += 1;
            }
        }
    }

    pub fn whole(&self, args: &[&str]) -> Ran {
        let mut command = self.home.command(args);
        run(command.env("ORCHESTRATOR_TEST_RECORD", record(&self.home)))
    }

    /// Returns whether the command was killed.
    pub fn interrupted(&mut self, args: &[&str]) -> bool {
        self.commands_to_spare -= 1;
        if self.commands_to_spare != -1 {
            self.whole(args).exits(0);
            return false;
        }
        let mut command = self.home.command(args);
        command
            .env("ORCHESTRATOR_TEST_KILL_AT", self.step.to_string())
            .env("ORCHESTRATOR_TEST_RECORD", record(&self.home));
        self.was_killed = run(&mut command).code.is_none();
        power::cut(&record(&self.home), Some(self.step as u64));
        self.was_killed
    }

    pub fn tick_at(&mut self, time: &str) {
        let args = ["--now", time, "tick", "--all"];
        self.interrupted(&args);
        self.whole(&args).exits(0);
    }

    pub fn tick(&mut self) {
        self.interrupted(&["tick", "--all"]);
        self.whole(&["tick", "--all"]).exits(0);
    }
}
