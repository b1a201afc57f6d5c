//! A group member on Iggy's Rust SDK. member_test.go describes how it is run.

use std::error::Error;
use std::time::Duration;

use futures_util::StreamExt;
use iggy::prelude::*;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().collect();
    let [_, url, stream, topic, group] = args.as_slice() else {
        return Err("usage: member URL STREAM TOPIC GROUP".into());
    };
    let mut pauses = BufReader::new(tokio::io::stdin()).lines();
    let mut pause: u64 = pauses.next_line().await?.ok_or("no pause")?.parse()?;

    let client = IggyClient::from_connection_string(url)?;
    client.connect().await?;
    let mut options = PollOptions::wait(Duration::from_secs(5).into());
    (options.count, options.commit) = (20, CommitPolicy::Auto(AutoCommit::default()));
    let mut consumer = client
        .consumer_group(group, stream, topic)?
        .poll_options(options)
        .prefetch_messages(100)
        .build();
    consumer.init().await?;

    loop {
        let next = tokio::select! {
            line = pauses.next_line() => match line? {
                Some(line) => {
                    pause = line.parse()?;
                    continue;
                }
                None => return Ok(consumer.shutdown().await?),
            },
            next = consumer.next() => next.ok_or("the consumer ended")?,
        };
        let event = match next {
            Ok(received) => json!({
                "partition": received.partition_id,
                "offset": received.message.header.offset,
                "payload": received.message.payload_as_string()?,
            }),
            Err(failure) => json!({ "error": failure.error.to_string() }),
        };
        println!("{event}");
        if pause > 0 {
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }
}
