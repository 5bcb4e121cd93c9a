pub mod aks_engine;
