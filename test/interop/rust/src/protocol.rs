//! What the Go tests and this driver say to each other.

use std::collections::BTreeMap;

use iggy::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Request {
    pub op: String,
    pub stream: String,
    pub topic: String,
    pub username: String,
    pub password: String,
    pub partitions: u32,
    pub partition: u32,
    pub key: String,
    pub balanced: bool,
    pub background: bool,
    #[serde(default)]
    pub messages: Vec<Message>,
    pub consumer: String,
    pub from: String,
    pub offset: u64,
    pub count: u32,
    pub auto_commit: bool,
}

impl Request {
    pub fn strategy(&self) -> PollingStrategy {
        match self.from.as_str() {
            "first" => PollingStrategy::first(),
            "last" => PollingStrategy::last(),
            "next" => PollingStrategy::next(),
            _ => PollingStrategy::offset(self.offset),
        }
    }

    pub fn partitioning(&self) -> Result<Partitioning, IggyError> {
        if self.balanced {
            return Ok(Partitioning::balanced());
        }
        if self.key.is_empty() {
            return Ok(Partitioning::partition_id(self.partition));
        }
        Partitioning::messages_key_str(&self.key)
    }

    pub fn batch(&self) -> Result<Vec<IggyMessage>, IggyError> {
        self.messages.iter().map(Message::to_sdk).collect()
    }
}

#[derive(Default, Serialize)]
pub struct Reply {
    pub error: Option<String>,
    pub names: Option<Vec<String>>,
    pub counts: Option<Vec<u64>>,
    pub partition: u32,
    pub offset: Option<u64>,
    pub messages: Vec<Message>,
}

impl Reply {
    pub fn confirm(&mut self, sent: &SendMessagesResponse) {
        if let Some(first) = sent.confirmations.first() {
            self.partition = first.partition_id;
            self.offset = Some(first.base_offset);
        }
    }
}

#[derive(Deserialize, Serialize)]
pub struct Message {
    offset: u64,
    payload: String,
    #[serde(default)]
    headers: Vec<Header>,
}

#[derive(Deserialize, Serialize)]
struct Header {
    key: String,
    text: Option<String>,
    number: Option<u32>,
}

impl Message {
    fn to_sdk(&self) -> Result<IggyMessage, IggyError> {
        let mut headers = BTreeMap::new();
        for header in &self.headers {
            let value = match &header.text {
                Some(text) => HeaderValue::try_from(text.as_str())?,
                None => HeaderValue::from(header.number.unwrap_or_default()),
            };
            headers.insert(HeaderKey::try_from(header.key.as_str())?, value);
        }
        IggyMessage::builder()
            .payload(self.payload.clone().into())
            .maybe_user_headers((!headers.is_empty()).then_some(headers))
            .build()
    }

    pub fn from_sdk(message: &IggyMessage) -> Result<Self, IggyError> {
        let mut headers = Vec::new();
        for (key, value) in message.user_headers_map()?.unwrap_or_default() {
            headers.push(Header {
                key: key.as_str()?.to_owned(),
                text: value.as_str().ok().map(str::to_owned),
                number: value.as_uint32().ok(),
            });
        }
        Ok(Self {
            offset: message.header.offset,
            payload: message.payload_as_string()?,
            headers,
        })
    }
}
