use super::{Caller, Engine, Placed};

/// Any program that ends up running `waypost worker`, such as `srun` or `docker run -i`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Command(pub(crate) Vec<String>);

impl Engine for Command {
    fn hosts(&self) -> Vec<String> {
        let program = self.0.first().and_then(|it| it.rsplit('/').next());
        Vec::from_iter(program.map(|it| format!("`{it}`")))
    }

    fn place(&self, _host: &str, _caller: &Caller<'_>) -> Result<Placed, String> {
        Ok(Placed {
            connect: self.0.clone(),
            remove: None,
        })
    }
}
