/**
 * The shop's billing, which is durable: {@link dev.punctual.sample.billing.Billing} charges in
 * chunks and then invoices, {@link dev.punctual.sample.billing.Orders} has a reminder for each
 * order, and {@link dev.punctual.sample.billing.Tenants} a sync for each tenant.
 */
@NullMarked
package dev.punctual.sample.billing;

import org.jspecify.annotations.NullMarked;
