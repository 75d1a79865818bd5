"""The tools of a toolbox with no `allow`: everyday work, nothing destructive, and under 128 in all."""

DEFAULT_TOOLS: dict[str, list[str]] = {
    toolkit: tools.split()
    for toolkit, tools in {
        "Asana": "CreateTask GetTaskById GetTasksWithoutId ListProjects UpdateTask",
        "DiscordBot": "ListChannels ListMessages ListServers SendMessage",
        "Figma": "AddCommentOrReply ExportImage GetComments GetFile",
        "Firecrawl": "MapWebsite ScrapeUrl",
        "Github": """CreateIssue CreateIssueComment CreatePullRequest GetFileContents GetIssue GetPullRequest
            ListIssues ListPullRequests SearchMyRepos""",
        "Gmail": "GetEmail GetThread ListEmails ReplyToEmail SearchEmailsByQuery SendEmail WriteDraftEmail",
        "GoogleCalendar": "CreateEvent FindTimeSlotsWhenEveryoneIsFree ListCalendars ListEvents UpdateEvent",
        "GoogleDocs": "CreateDocumentFromText GetDocumentAsDocmd InsertTextAtEndOfDocument SearchDocuments",
        "GoogleDrive": "CreateFolder DownloadFile GetFileTreeStructure SearchFiles",
        "GoogleNews": "SearchNewsStories",
        "GoogleSearch": "Search",
        "GoogleSheets": "CommentOnSpreadsheet InspectSpreadsheet SearchSpreadsheets",
        "Hubspot": "CreateContact GetCompanyDataByKeywords GetContactDataByKeywords ListDeals",
        "IntercomApi": "FetchConversationList GetConversationDetails ReplyToIntercomConversation",
        "Jira": "AddCommentToIssue CreateIssue GetIssueById ListProjects SearchIssuesWithoutJql UpdateIssue",
        "Linear": "AddComment CreateIssue GetIssue ListIssues ListTeams UpdateIssue",
        "MicrosoftOutlookCalendar": "CreateEvent ListEventsInTimeRange",
        "MicrosoftOutlookMail": "CreateAndSendEmail GetEmail ListEmails ReplyToEmail SearchEmails",
        "MicrosoftTeams": "GetChannelMessages ListChannels ListTeams SendMessageToChannel",
        "Mongodb": "DiscoverCollections DiscoverDatabases FindDocuments GetCollectionSchema",
        "Notion": "AppendContentToEndOfPage CreatePage GetPageContentById SearchByTitle",
        "Postgres": "DiscoverSchemas DiscoverTables ExecuteSelectQuery GetTableSchema",
        "Salesforce": "CreateLead GetAccountDataByKeywords SearchContacts SearchOpportunities",
        "Slack": "GetMessages GetThreadMessages GetUsersInfo ListConversations SendMessage",
        "Stripe": "ListCustomers ListInvoices ListPaymentIntents RetrieveBalance",
        "Zendesk": "AddTicketComment GetTicketComments ListTickets SearchArticles",
        "Zoom": "GetMeetingInvitation ListUpcomingMeetings",
    }.items()
}
