//! The state of the simulated organization, and how it moves with time.

mod compare;
mod deploy;
mod detection;
mod directory;
mod resource;
mod stack;
mod stacks;

pub use detection::Detections;
pub use directory::Directory;
pub use resource::{DeployedResource, Record};
pub use stack::DeployedStack;
pub use stacks::{StackKey, Stacks};

use super::access::Access;
use super::clock::{Clock, Moment};
use super::{Limits, Organization};

pub struct World {
    pub clock: Clock,
    pub now: Moment,
    pub limits: Limits,
    pub access: Access,
    pub directory: Directory,
    pub stacks: Stacks,
    pub detections: Detections,
    pub jobs_held: bool,
}

impl World {
    pub fn new(mut organization: Organization, limits: Limits, clock: Clock) -> Self {
        let mut stacks = Stacks::default();
        for stack in std::mem::take(&mut organization.stacks) {
            deploy::deploy(&mut stacks, stack);
        }
        let mut directory = Directory::new(organization);
        stacks.iter().for_each(|stack| directory.include(&stack.scope));
        Self {
            clock,
            now: Moment::default(),
            limits,
            access: Access::default(),
            directory,
            stacks,
            detections: Detections::default(),
            jobs_held: false,
        }
    }

    /// Finishes whatever has come due.
    pub fn catch_up(&mut self) {
        // A thread outside a paused runtime reads an earlier clock than one inside it.
        self.now = self.now.max(self.clock.now());
        if !self.jobs_held {
            self.finish_detections();
        }
        self.stacks.finish_deployments(self.now);
    }
}
