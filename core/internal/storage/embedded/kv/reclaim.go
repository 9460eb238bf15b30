package kv

import "time"

const (
	leastGarbage = 4 << 20
	// A compaction waits for the deletes to pause, but not for ever.
	quietPeriod = 1500 * time.Millisecond
	mostPeriods = 40
	// recycledLogs is how many write-ahead logs Pebble keeps for reuse.
	recycledLogs = 5
)

// Discard notes stored bytes that have become useless.
func (db *DB) Discard(bytes int64) {
	if bytes > 0 && db.garbage.Add(bytes) >= leastGarbage {
		select {
		case db.discarded <- struct{}{}:
		default:
		}
	}
}

// TableBytes returns the size of the database without its write-ahead logs.
func (db *DB) TableBytes() int64 { return db.pebble.Metrics().Total().TablesSize }

// reclaim compacts the database whenever a third of it is garbage. Pebble alone
// compacts in step with writes, and so would keep it all while idle.
func (db *DB) reclaim() {
	for {
		select {
		case <-db.guard.closing.Done():
			return
		case <-db.discarded:
		}
		garbage := db.settledGarbage()
		if db.guard.closing.Err() != nil || garbage < max(leastGarbage, db.TableBytes()/3) {
			continue
		}
		if err := db.compact(); err != nil {
			db.log.Debug("could not reclaim space", "error", err.Error())
			continue
		}
		db.garbage.Add(-garbage)
	}
}

func (db *DB) settledGarbage() int64 {
	for range mostPeriods {
		before := db.garbage.Load()
		db.guard.pause(quietPeriod)
		if db.garbage.Load() == before {
			break
		}
	}
	return db.garbage.Load()
}

func (db *DB) compact() error {
	if err := db.pebble.Compact(db.guard.closing, []byte{0}, []byte{0xff, 0xff}, true); err != nil {
		return err
	}
	// Each flush takes a log from the pool, which drops the bloated ones.
	for range recycledLogs {
		if err := db.pebble.Flush(); err != nil {
			return err
		}
	}
	return nil
}
