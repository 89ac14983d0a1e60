//! Taking on business, saying when it is done, and handing the home over to a client.

use super::{Phase, Worker};
use crate::clock;
use crate::live::{Business, News, Sink};
use crate::worker::election::Tenure;
use crate::worker::event::Chore;
use crate::worker::orders::{OWN, Order};
use crate::worker::watcher::Watcher;

impl Worker {
    pub(super) fn take_order(&mut self, number: u64, business: Business, sink: Sink) {
        let Order { business, busy, .. } = self.dispatcher.take_order(number, business);
        sink(News::Accepted { busy }.into());
        self.engine
            .hub
            .subscribe(number, Some(business.clone()), sink);
        match business {
            Business::Thread(thread) | Business::WindDown(thread) => {
                self.engine.outages.retry_due();
                self.dispatcher.look_at_inboxes();
                self.dispatcher.look_at_change(Some(thread));
            }
            Business::Tick { .. } => {
                self.engine.outages.retry_all();
                self.chores.want(Chore::Fire);
            }
            Business::Serve => {
                let start = || Watcher::start(self.engine.home.inboxes(), self.sender.clone());
                self.watcher.get_or_insert_with(start);
                self.watch_folders();
                for chore in [Chore::Reload, Chore::Fire, Chore::Tidy] {
                    self.chores.want(chore);
                }
            }
        }
    }

    pub(super) fn takes_clients(&self) -> bool {
        let own = self.dispatcher.orders.own();
        self.phase != Phase::Ending
            && !own.is_some_and(|own| matches!(own.business, Business::WindDown(_)))
    }

    /// Tells each client whose business is done. When the worker's own is, it begins to hand over.
    pub(super) fn close_orders(&mut self) {
        if self.done_orders().is_empty() {
            return;
        }
        // A tick that was turned away relies on this last look.
        self.dispatcher.scan();
        for order in self.done_orders() {
            self.post_holds();
            if order.number == OWN {
                self.phase = Phase::HandingOver(clock::instant());
                self.engine.hand_over();
                if self.dispatcher.lanes.are_idle() {
                    // It is told once the lock is free, so that it can be elected again at once.
                    continue;
                }
            }
            self.dispatcher.orders.remove(order.number);
            if let Some(sink) = self.engine.hub.unsubscribe(order.number) {
                sink(self.last_news(&order).into());
            }
        }
    }

    fn done_orders(&self) -> Vec<Order> {
        let is_done = |order: &&Order| {
            !self.dispatcher.has_work_for(order) && !self.chores.are_working_for(order)
        };
        self.dispatcher
            .orders
            .iter()
            .filter(is_done)
            .cloned()
            .collect()
    }

    fn last_news(&self, order: &Order) -> News {
        News::Done {
            holds: self.dispatcher.table.holds_on(order),
        }
    }

    /// Hangs up on the clients that still wait, one of which then takes over.
    pub(super) fn let_go(self, tenure: &Tenure) {
        let own_news = self.dispatcher.orders.own().map(|own| self.last_news(own));
        let own_sink = self.engine.hub.unsubscribe(OWN);
        self.engine.hub.unsubscribe_all();
        drop(self.events);
        self.listener.close();
        self.stop.ask();
        tenure.give_up();
        if let Some((sink, news)) = own_sink.zip(own_news) {
            sink(news.into());
        }
    }
}
