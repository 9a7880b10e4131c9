use std::hint::black_box;

pub mod market {
    pub struct Order {
        pub price: u64,
        pub quantity: u32,
        pub fill: &'static Fill,
    }

    pub struct Fill {
        pub time: u64,
        pub size: u64,
    }

    impl Fill {
        #[inline(always)]
        pub fn size(&self) -> u64 {
            self.size //~ probes::market::Fill.size
        }
    }
}

pub mod kitchen {
    pub struct Order {
        pub table: u64,
        pub dish: u64,
    }
}

static mut LATEST: kitchen::Order = kitchen::Order { table: 1, dish: 2 };

#[inline(never)]
fn probe_chase(order: &market::Order) -> u64 {
    order.fill.time //~ probes::market::Order.fill probes::market::Fill.time
}

#[inline(never)]
fn probe_inlined(fill: &market::Fill) -> u64 {
    let size = fill.size();
    size / 7
}

#[inline(never)]
fn probe_namesake(order: &mut kitchen::Order) {
    order.dish = 9; //~ probes::kitchen::Order.dish
}

#[inline(never)]
fn probe_global() {
    unsafe { LATEST.dish = 11 }; //~ probes::kitchen::Order.dish
}

fn main() {
    black_box(probe_chase as fn(_) -> _);
    black_box(probe_inlined as fn(_) -> _);
    black_box(probe_namesake as fn(_));
    black_box(probe_global as fn());
    black_box(&raw mut LATEST);
}
