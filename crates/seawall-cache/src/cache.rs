use std::sync::Arc;

use seawall_core::protocol::{Reuse, Wishes};
use seawall_core::{BoxError, Plain, Registry, SettingError};

use crate::engine::{Engine, Found};
use crate::fetch::Fetch;
use crate::tuning::Tuning;
use crate::{CacheLayer, CacheSettings, CoalesceSettings, Key, Value};

/// One cache. Clones, and all layers made from them, share it.
///
/// A key must hold everything that its value depends on, including who is asking.
#[derive(Debug)]
pub struct Cache<K, V>(Arc<Engine<K, V>>);

impl<K, V> Clone for Cache<K, V> {
    #[inline]
    fn clone(&self) -> Self {
        Cache(self.0.clone())
    }
}

impl<K: Key, V: Value> Cache<K, V> {
    /// A cache that follows the pressure and switches in `registry`, and reports there as `name`.
    pub fn new(
        registry: &Registry,
        name: &str,
        settings: CacheSettings,
    ) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Cache::tuned(registry, name, Tuning::caching(Some(registry), settings)))
    }

    /// A cache that keeps nothing and only coalesces, until it is [updated](Self::update).
    #[doc(hidden)]
    pub fn coalescing(
        registry: &Registry,
        name: &str,
        settings: CoalesceSettings,
    ) -> Result<Self, SettingError> {
        settings.validate()?;
        Ok(Cache::tuned(registry, name, Tuning::coalescing(settings)))
    }

    fn tuned(registry: &Registry, name: &str, tuning: Tuning) -> Self {
        Cache(Engine::new(registry.resource(name), Some(registry.clone()), tuning))
    }

    /// Changes the settings, for all clones and their services. Calls in flight finish.
    ///
    /// Answers stay as far as they fit the new bounds, and the new times hold for them too. A
    /// change of `scope` forgets them. A change of bounds goes through every entry, while reads
    /// that need the source wait. `ignore_headers` is for `HttpReads`, which has its own `update`.
    pub fn update(&self, settings: CacheSettings) -> Result<(), SettingError> {
        settings.validate()?;
        self.0.retune(Tuning::caching(self.0.registry.as_ref(), settings));
        Ok(())
    }

    /// Forgets every answer and only coalesces, until the next [`update`](Self::update).
    #[doc(hidden)]
    pub fn coalesce_only(&self, settings: CoalesceSettings) -> Result<(), SettingError> {
        settings.validate()?;
        self.0.retune(Tuning::coalescing(settings));
        Ok(())
    }

    /// The settings now. While it only coalesces, the fields that are not for that are defaults.
    pub fn settings(&self) -> CacheSettings {
        self.0.tuning().settings.clone()
    }

    /// The layer, for services that speak `protocol`. `reads` gives a request's key: a closure
    /// `Fn(&Req) -> Option<K>`, or `seawall::http::HttpReads`.
    pub fn layer<P, R>(&self, protocol: P, reads: R) -> CacheLayer<K, V, P, R> {
        CacheLayer::new(Some((self.0.clone(), reads)), protocol)
    }

    /// The value of `key`, from the cache or from `load`. Every error counts as the source's
    /// failure, so give "no such row" as a value, or use [`get_with`](Self::get_with).
    #[inline]
    pub async fn get<F, E>(&self, key: K, load: impl FnOnce() -> F) -> Result<V, BoxError>
    where
        F: Future<Output = Result<V, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        self.get_with(Plain::new(), key, load).await
    }

    /// As [`get`](Self::get), where `protocol` says what a failure is.
    #[inline]
    pub async fn get_with<P, F, E>(
        &self,
        protocol: P,
        key: K,
        load: impl FnOnce() -> F,
    ) -> Result<V, BoxError>
    where
        P: Reuse<V, Copy = V, Answer = V> + Send + Sync + 'static,
        F: Future<Output = Result<V, E>> + Send + 'static,
        E: Into<BoxError>,
    {
        let load = || {
            let loading = load();
            async move { loading.await.map_err(Into::into) }
        };
        let Some(engine) = self.0.in_scope() else { return load().await };
        match engine.look_up(&key, Wishes::NONE.max_age) {
            Found::Usable(value, _) => Ok(value),
            Found::Due(value, _) => {
                Fetch::plain(protocol).refresh(&engine, key, load);
                Ok(value)
            }
            Found::Nothing => Fetch::plain(protocol).run(&engine, key, load).await,
        }
    }

    /// Forgets `key`. No read that begins afterwards gets a value whose load began before.
    pub fn invalidate(&self, key: &K) {
        if let Some(engine) = self.0.in_scope() {
            engine.invalidate(key);
        }
    }

    /// Forgets every key, in the same way.
    pub fn clear(&self) {
        if let Some(engine) = self.0.in_scope() {
            engine.clear();
        }
    }
}
