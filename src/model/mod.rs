//! Stacks, StackSets, resources, coverage and the events that change them.
