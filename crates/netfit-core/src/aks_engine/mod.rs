use crate::{Facts, Finding, Model, Outcome, platform::Platform};
#[derive(Clone, Debug, Default)]
pub struct AksEngine {}
impl Platform for AksEngine {
    type Change = ();
    fn translate(&self, _: &Facts, _: &mut Outcome) -> Model {
        Model::default()
    }
    fn candidates(&self, _: &Finding, _: &Model, _: &Facts) -> Vec<Vec<()>> {
        Vec::new()
    }
    fn apply(&mut self, _: &(), _: &mut Facts) -> String {
        String::new()
    }
}
