mod comparing;
mod resolving;

use crate::model::StackId;

fn stack(name: &str) -> StackId {
    StackId::new(format!("arn:aws:cloudformation:eu-west-1:111122223333:stack/{name}/1"))
}
