<?xml version="1.0" encoding="UTF-8"?>
<rsm:CrossIndustryInvoice xmlns:rsm="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100"
  xmlns="urn:un:unece:uncefact:data:standard:ReusableAggregateBusinessInformationEntity:100"
  xmlns:udt="urn:un:unece:uncefact:data:standard:UnqualifiedDataType:100">
  <rsm:ExchangedDocument>
    <ID>INV-3317</ID>
    <TypeCode>380</TypeCode>
    <IssueDateTime><udt:DateTimeString format="102">20270104</udt:DateTimeString></IssueDateTime>
    <IncludedNote><Content>Thank you for your order.</Content></IncludedNote>
  </rsm:ExchangedDocument>
  <rsm:SupplyChainTradeTransaction>
    <IncludedSupplyChainTradeLineItem>
      <SpecifiedTradeProduct><Name>Paper, A4</Name></SpecifiedTradeProduct>
      <SpecifiedLineTradeDelivery><BilledQuantity unitCode="C62">300</BilledQuantity></SpecifiedLineTradeDelivery>
      <SpecifiedLineTradeSettlement><SpecifiedTradeSettlementLineMonetarySummation>
        <LineTotalAmount>1950.00</LineTotalAmount>
      </SpecifiedTradeSettlementLineMonetarySummation></SpecifiedLineTradeSettlement>
    </IncludedSupplyChainTradeLineItem>
    <IncludedSupplyChainTradeLineItem>
      <SpecifiedTradeProduct><Name>Delivery</Name></SpecifiedTradeProduct>
      <SpecifiedLineTradeDelivery><BilledQuantity unitCode="C62">1</BilledQuantity></SpecifiedLineTradeDelivery>
      <SpecifiedLineTradeSettlement><SpecifiedTradeSettlementLineMonetarySummation>
        <LineTotalAmount>50.00</LineTotalAmount>
      </SpecifiedTradeSettlementLineMonetarySummation></SpecifiedLineTradeSettlement>
    </IncludedSupplyChainTradeLineItem>
    <ApplicableHeaderTradeAgreement>
      <SellerTradeParty><Name>Müller &amp; Söhne GmbH</Name></SellerTradeParty>
      <BuyerTradeParty><Name>Acme SAS</Name></BuyerTradeParty>
    </ApplicableHeaderTradeAgreement>
    <ApplicableHeaderTradeSettlement>
      <PaymentReference>RF18 5390 0754 7034</PaymentReference>
      <InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
      <PayeeTradeParty><Name>Nord Factoring AG</Name></PayeeTradeParty>
      <SpecifiedTradeSettlementPaymentMeans>
        <TypeCode>58</TypeCode>
        <PayerPartyDebtorFinancialAccount><IBANID>FR7630006000011234567890189</IBANID></PayerPartyDebtorFinancialAccount>
        <PayeePartyCreditorFinancialAccount><IBANID>DE89370400440532013000</IBANID></PayeePartyCreditorFinancialAccount>
      </SpecifiedTradeSettlementPaymentMeans>
      <SpecifiedTradeSettlementPaymentMeans>
        <PayeePartyCreditorFinancialAccount><IBANID>NL91ABNA0417164300</IBANID><ProprietaryID>5402-9681</ProprietaryID></PayeePartyCreditorFinancialAccount>
      </SpecifiedTradeSettlementPaymentMeans>
      <SpecifiedTradePaymentTerms>
        <Description>30 days net</Description>
        <DueDateDateTime><udt:DateTimeString format="102">20270203</udt:DateTimeString></DueDateDateTime>
      </SpecifiedTradePaymentTerms>
      <SpecifiedTradeSettlementHeaderMonetarySummation>
        <LineTotalAmount>2000.00</LineTotalAmount>
        <TaxBasisTotalAmount>2000.00</TaxBasisTotalAmount>
        <TaxTotalAmount currencyID="EUR">380.00</TaxTotalAmount>
        <RoundingAmount>0.10</RoundingAmount>
        <GrandTotalAmount>2380.00</GrandTotalAmount>
        <TotalPrepaidAmount>30.10</TotalPrepaidAmount>
        <DuePayableAmount>2350.00</DuePayableAmount>
      </SpecifiedTradeSettlementHeaderMonetarySummation>
    </ApplicableHeaderTradeSettlement>
  </rsm:SupplyChainTradeTransaction>
</rsm:CrossIndustryInvoice>
